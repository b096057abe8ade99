name: racelint
description: Finds database races in Rust and SQL, and annotates them with the fix

inputs:
  path:
    description: The folder or file to report on
    default: .
  args:
    description: More arguments, separated by white space, such as `--fail-on error`
    default: ""
  sarif-file:
    description: Where to write a SARIF report as well
    default: ""

runs:
  using: composite
  steps:
    - name: Identify this version
      id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find Cargo.toml Cargo.lock src rules -type f | sort | xargs cat | git hash-object --stdin)
        echo "digest=$digest" >> "$GITHUB_OUTPUT"

    - name: Restore the binary
      id: cache
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/racelint
        key: racelint-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}

    # From the action's folder, so that the checked project's pinned toolchain does not apply.
    - name: Build
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        cargo install --locked --path . --root "$RUNNER_TEMP/racelint"

    # Saved now, because a job that fails on a finding would not save it at its end.
    - name: Save the binary
      if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v6
      with:
        path: ${{ runner.temp }}/racelint
        key: ${{ steps.cache.outputs.cache-primary-key }}

    - name: Check
      shell: bash
      env:
        INPUT_PATH: ${{ inputs.path }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        racelint=$RUNNER_TEMP/racelint/bin/racelint
        read -ra arguments <<< "${INPUT_ARGS//$'\n'/ }"
        if [ -n "$INPUT_SARIF_FILE" ]; then
          "$racelint" --format sarif "${arguments[@]}" -- "$INPUT_PATH" > "$INPUT_SARIF_FILE" || [ $? = 1 ]
        fi
        "$racelint" --format github "${arguments[@]}" -- "$INPUT_PATH"
