#!/bin/sh
# Run the whole pipeline on the bundled sample, in a scratch copy, with no download.
# Arguments change further settings, as in: sh scripts/demo.sh seed=1
set -eu
cd "$(dirname "$0")/.."
scratch=$(mktemp -d "${TMPDIR:-/tmp}/longtail-demo.XXXXXX")
tar -cf - --exclude __pycache__ .dvc/config .dvcignore .gitignore dvc.yaml params.yaml \
    longtail stages data/sample | tar -xf - -C "$scratch"

# Only 180 posts are left for training, so that the unlabelled pool has something to add, and so that
# the 300 test posts can tell the models apart. The word vectors learn from those 180 and the pool,
# which is so little text that they need many passes. The student is a smaller network, with no GRU.
# This is what `dvc exp run -S` calls. That command would warn of every output that is not there yet.
python -c 'import sys, dvc.utils.hydra as hydra; hydra.apply_overrides(sys.argv[1], sys.argv[2:])' \
    "$scratch/params.yaml" \
    data.name=sample pool.name=sample split.validation=0.2 split.test=0.5 \
    embed.sources.word2vec.epochs=100 embed.sources.word2vec.width=50 \
    model.arch=cnn_gru model.cnn_gru.vectors=word2vec \
    student.arch=cnn model.cnn.vectors=word2vec model.cnn.student_epochs=2 \
    train.batch_size=16 train.learning_rate=0.003 train.precision=fp32 \
    "$@"

cd "$scratch"
export GIT_AUTHOR_NAME=longtail GIT_AUTHOR_EMAIL=demo@example.invalid
export GIT_COMMITTER_NAME=longtail GIT_COMMITTER_EMAIL=demo@example.invalid
git init --quiet
git add .
git -c commit.gpgsign=false commit --quiet --message "Start the demo"
dvc repro

echo
echo "The sample is model-written, so these scores say nothing about real tweets."
echo "Report: $scratch/metrics/report.md"
echo "Try:    echo 'what a clown' | .venv/bin/longtail predict $scratch/models/student -"
