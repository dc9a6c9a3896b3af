name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    name: Kubernetes ${{ matrix.kubernetes }}
    runs-on: ubuntu-24.04
    timeout-minutes: 50 # .ci/run may take 45
    strategy:
      fail-fast: false
      matrix:
        kubernetes: ["1.34.3", "1.33.4"]
    env:
      REBERTH_KUBERNETES_VERSION: ${{ matrix.kubernetes }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - uses: actions/cache@v4
        with:
          path: ~/.cache/reberth
          key: binaries-${{ matrix.kubernetes }}-${{ hashFiles('reberth/sandbox/binaries.py', 'tools/helm_4.py') }}
      - run: .ci/run
