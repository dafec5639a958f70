# Builds and tests each platform with each DuckDB. A tag also publishes the wheels and the signed repository.
name: Release

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

env:
  MACOSX_DEPLOYMENT_TARGET: "12.0"

jobs:
  lint:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup target add aarch64-apple-darwin aarch64-unknown-linux-gnu
      - run: make lint check-targets

  build:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
        duckdb: ["1.5.5", "1.5.6", "2.0.1"]
    runs-on: ${{ matrix.runner }}
    env:
      DUCKDB: ${{ matrix.duckdb }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/ducklake-rs
          key: ${{ matrix.runner }}-${{ matrix.duckdb }}-${{ hashFiles('scripts/build_core.py', 'scripts/manylinux.py') }}
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes pgbouncer
          make test MANYLINUX=yes
      # The other Python tests need strace, /proc or Debian's packages.
      - if: runner.os == 'macOS'
        run: make test ARGS='test/test_sql.py test/test_model.py test/test_walkthrough.py test/package'
      - uses: actions/upload-artifact@v4
        with:
          name: build_${{ matrix.runner }}_${{ matrix.duckdb }}
          path: build/release/repository
          if-no-files-found: error

  pack:
    needs: build
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, options: --manylinux }
          - { runner: ubuntu-24.04-arm, options: --manylinux }
          - { runner: macos-15, platform: macosx_12_0_arm64 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v4
        with:
          pattern: build_${{ matrix.runner }}_*
          merge-multiple: true
          path: build/release/repository
      - run: make venv
      - env:
          DUCKLAKE_RS_PLATFORM: ${{ matrix.platform }}
          IS_RELEASE: ${{ github.ref_type == 'tag' }}
          SIGNING_KEY: ${{ github.ref_type == 'tag' && secrets.SIGNING_KEY || '' }}
          REPOSITORY_URL: ${{ vars.REPOSITORY_URL }}
        run: |
          set -- dist ${{ matrix.options }}
          if [ "$IS_RELEASE" = true ]; then
            (umask 077 && printenv SIGNING_KEY > "$RUNNER_TEMP/key.pem")
            set -- "$@" --key "$RUNNER_TEMP/key.pem" --url "$REPOSITORY_URL"
          fi
          build/venv/bin/python -m scripts.dist "$@"
      - uses: actions/upload-artifact@v4
        with:
          name: dist_${{ matrix.runner }}
          path: dist
          include-hidden-files: true

  publish:
    if: github.ref_type == 'tag'
    needs: [lint, pack]
    runs-on: ubuntu-24.04
    environment: github-pages
    permissions:
      id-token: write
      pages: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: dist_*
          merge-multiple: true
          path: dist
      # upload-pages-artifact would leave out the .well-known folder.
      - run: |
          tar --create --file artifact.tar --directory dist/repository .
          rm -r dist/repository
      - uses: actions/upload-artifact@v4
        with:
          name: github-pages
          path: artifact.tar
      - uses: actions/deploy-pages@v4
      - uses: pypa/gh-action-pypi-publish@release/v1
