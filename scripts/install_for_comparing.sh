#!/bin/sh
# Install only what scripts/compare.sh needs, at the versions in requirements.txt: no torch.
set -eu
# Only plain pins can be constraints, and a project's file may have other lines.
grep -E '^[A-Za-z0-9._-]+==' requirements.txt | python -m pip install --constraint /dev/stdin \
    dvc filelock jinja2 numpy pyarrow pydantic ruamel.yaml scipy tqdm typer
# A project's requirements.txt says where longtail comes from. In its own checkout, it lies here.
python -m pip install --no-deps "$(grep -E '^longtail *[@=[]' requirements.txt || echo .)"
