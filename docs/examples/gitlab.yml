# A job for .gitlab-ci.yml
# Set RACELINT_URL and RACELINT_REVISION to the place and the commit of your copy of racelint.
racelint:
  image: rust:1.100
  cache:
    key: racelint-$RACELINT_REVISION
    paths: [.racelint]
    when: always
  script:
    - cargo install --locked --git "$RACELINT_URL" --rev "$RACELINT_REVISION" --root .racelint
    - .racelint/bin/racelint --format gitlab --fail-on never > gl-code-quality-report.json
    - .racelint/bin/racelint
  artifacts:
    when: always
    reports:
      codequality: gl-code-quality-report.json
