# Compares a pull request's committed results with those of the commit that it started from. It
# trains nothing, and needs no data, secret or torch, so it also runs for forks.
name: Compare

on: pull_request

permissions:
  contents: read

jobs:
  compare:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          # The branch itself: its metrics were not made from a merge with the base.
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
      - run: sh scripts/install_for_comparing.sh
      - name: Compare
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          # A pull request answers for its own changes, and not for the base's since it branched.
          start=$(git merge-base "$BASE" HEAD)
          sh scripts/compare.sh "$(git rev-parse --short "$start")" dvc_plots >> "$GITHUB_STEP_SUMMARY"
      # report.html holds posts, so it is not uploaded.
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: plots
          path: dvc_plots
