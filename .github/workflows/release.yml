name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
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
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
      - name: Build the archive and the wheels
        run: scripts/release
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: ls dist/leakmeter-"${GITHUB_REF_NAME#v}"-*.whl
      - name: Install the wheel under glibc 2.28, and verify a bundle with it
        run: >-
          docker run --rm --network none --volume "$PWD:/checkout:ro" quay.io/pypa/manylinux_2_28_x86_64 bash -ec
          'python3.11 -m venv /env && /env/bin/pip install --no-index /checkout/dist/leakmeter-*.whl &&
          /env/bin/leakmeter verify /checkout/results/2027-01-04/core-2'
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --draft --notes "See CHANGELOG.md." dist/*
