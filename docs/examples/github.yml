# .github/workflows/racelint.yml
# Replace OWNER and REVISION with the place and the version of your copy of racelint.
name: racelint

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  security-events: write

jobs:
  racelint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: OWNER/racelint@REVISION
        with:
          sarif-file: racelint.sarif
      # Without code scanning, leave out this step, `sarif-file` and `security-events`.
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() }}
        with:
          sarif_file: racelint.sarif
