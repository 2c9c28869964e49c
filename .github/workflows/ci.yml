# docs/comparing.md explains these jobs. The optional repository variable TORCH_INDEX chooses a
# build of torch, as it does for `make setup`.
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
      - run: make test

  compare:
    if: github.event_name != 'push'
    runs-on: ${{ inputs.runner || 'ubuntu-latest' }}
    steps:
      - uses: actions/checkout@v5
        with:
          # The branch itself: its metrics were not made from a merge with the base.
          ref: ${{ github.event.pull_request.head.sha || github.sha }}
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
      - run: make setup && echo "$PWD/.venv/bin" >> "$GITHUB_PATH"
      - name: Rerun the pipeline
        if: github.event_name == 'workflow_dispatch'
        run: dvc repro
      - name: Compare
        env:
          BASE: ${{ inputs.base || github.event.pull_request.base.sha }}
        run: |
          # A pull request answers for its own changes, and not for the base's since it branched.
          if [ "$GITHUB_EVENT_NAME" = pull_request ]; then BASE=$(git merge-base "$BASE" HEAD); fi
          sh scripts/compare.sh "$BASE" dvc_plots >> "$GITHUB_STEP_SUMMARY"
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
