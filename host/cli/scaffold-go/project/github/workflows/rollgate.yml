name: rollgate
on: [push, pull_request]
permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: stable
      # Set these two variables of the repository to where you get Rollgate, and the commit that your sidecars run.
      - run: cargo install --locked --git "$REPOSITORY" --rev "$COMMIT" rollgate-cli
        env:
          REPOSITORY: ${{ vars.ROLLGATE_REPOSITORY }}
          COMMIT: ${{ vars.ROLLGATE_COMMIT }}
      - run: sh ci.sh
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: results
          path: |
            junit.xml
            *.wasm
