name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt
          rustup default 1.95
      - name: Make room for the tools' environments and models
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - name: Allow the user namespaces that confinement needs
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # LEAKMETER_TEST_DATA is not set, so the tests that need third-party data are skipped.
      - name: Lint and test
        run: .ci/run
