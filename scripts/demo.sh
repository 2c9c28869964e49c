#!/bin/sh
# Run the whole pipeline on the bundled sample, in a scratch copy, with no download.
set -eu
cd "$(dirname "$0")/.."
scratch=$(mktemp -d "${TMPDIR:-/tmp}/longtail-demo.XXXXXX")
tar -cf - --exclude __pycache__ .dvc/config .dvcignore .gitignore dvc.yaml params.yaml \
    longtail stages data/sample | tar -xf - -C "$scratch"
cd "$scratch"

export GIT_AUTHOR_NAME=longtail GIT_AUTHOR_EMAIL=demo@example.invalid
export GIT_COMMITTER_NAME=longtail GIT_COMMITTER_EMAIL=demo@example.invalid
git init --quiet
git add .
git -c commit.gpgsign=false commit --quiet --message "Start the demo"
dvc exp run --name demo -S data.name=sample -S pool.name=sample -S model.arch=cnn_gru \
    -S student.arch=null -S model.cnn_gru.vectors=word2vec -S train.batch_size=16

echo
echo "The sample is model-written, so these scores say nothing about real tweets."
echo "Report: $scratch/metrics/report.md"
echo "Try:    echo 'what a clown' | .venv/bin/longtail predict $scratch/models/student -"
