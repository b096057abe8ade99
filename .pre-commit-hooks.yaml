- id: racelint
  name: racelint
  description: Finds database races in Rust and SQL, and gives the fix
  entry: racelint
  language: rust
  files: (?i)\.(rs|sql)$|(^|/)(Cargo\.toml|racelint[^/]*\.(toml|json))$
  # A race spans files: a migration can cause one in Rust that did not change.
  pass_filenames: false
  require_serial: true
