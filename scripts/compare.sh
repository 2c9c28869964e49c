#!/bin/sh
# Compare the workspace with a revision: Markdown on stdout, and the plots in a folder.
# It fails, after printing everything, on a real loss or on metrics that are older than their code.
set -eu
[ $# -eq 2 ] || { echo "usage: compare.sh REVISION PLOTS_FOLDER" >&2; exit 2; }
# DVC gets the commit, so that nothing in a branch's name can pass for an option.
commit() { git rev-parse --verify --quiet --end-of-options "$1^{commit}"; }
base=$(commit "$1" || commit "origin/$1") || { echo "error: $1 is no branch or commit" >&2; exit 2; }

status=0
longtail compare --fail-on-regression -- "$1" || status=$?

printf '\n<details><summary>dvc params diff</summary>\n\n'
dvc params diff --md "$base" --targets params.yaml
printf '\n</details>\n<details><summary>dvc metrics diff</summary>\n\n'
dvc metrics diff --md "$base"
printf '\n</details>\n'

dvc plots diff "$base" --out "$2" >&2
exit "$status"
