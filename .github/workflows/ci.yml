# docs/comparing.md explains these jobs. The optional repository variable TORCH_INDEX chooses a
# build of torch, as it does for `make setup`. Pull requests are also compared, by compare.yml.
name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
    inputs:
      runner:
        description: The label of the runner that reruns the pipeline
        default: ubuntu-latest
        required: true
      base:
        description: The revision to compare with
        default: origin/main
        required: true

permissions:
  contents: read

env:
  TORCH_INDEX: ${{ vars.TORCH_INDEX }}

jobs:
  test:
    if: github.event_name != 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
      # Forks do not see the repository's variables, and the usual build is for CUDA.
      - name: Install the CPU build of torch
        if: ${{ !vars.TORCH_INDEX }}
        run: |
          sh scripts/make_venv.sh .venv
          pip install uv
          uv pip install --python .venv --torch-backend cpu "$(grep '^torch==' requirements.txt)"
      - run: make test

  rerun:
    if: github.event_name == 'workflow_dispatch'
    runs-on: ${{ inputs.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
      - run: make setup && echo "$PWD/.venv/bin" >> "$GITHUB_PATH"
      - run: dvc repro
      - name: Compare
        env:
          BASE: ${{ inputs.base }}
        run: sh scripts/compare.sh "$BASE" dvc_plots >> "$GITHUB_STEP_SUMMARY"
      # report.html holds tweets, so it is not uploaded.
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: results
          path: |
            dvc_plots
            dvc.lock
            metrics
            plots
