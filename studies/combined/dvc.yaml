# Training on several data sets. docs/studies.md explains it.
# Each unit of work is one stage, and its only output is a small file that Git tracks. It depends on
# its own settings, which `configure` writes, and on a fingerprint of its code. Its working files go
# in data/work, which DVC does not track and which can be deleted whenever no unit is running.

vars:
  - run: cd ../.. && python -m
  - here: --params studies/combined/params.yaml --out studies/combined

stages:
  configure:
    cmd: ${run} stages.combined.configure ${here}
    always_changed: true
    params:
      - params.yaml:
    deps: [../../longtail, ../../stages]
    outs: [data/code, data/plan]

  leave_out:
    matrix:
      variant: ${study.variants}
      set: ${study.left_out}
      seed: ${study.seeds}
    cmd: ${run} stages.combined.leave_out ${here} ${key}
    deps:
      - data/code/stages.combined.leave_out
      - data/plan/${key}.yaml
    outs:
      - metrics/runs/${key}.json: {cache: false}

  strongest:
    foreach: [teacher, student]
    do:
      cmd: ${run} stages.combined.strongest ${here} ${item}
      deps:
        - data/code/stages.combined.strongest
        - data/plan/strongest-${item}.yaml
      outs:
        - metrics/runs/strongest-${item}.json: {cache: false}

  detoxify:
    foreach: ${study.detoxify.sets}
    do:
      cmd: ${run} stages.combined.detoxify ${here} ${item}
      deps:
        - data/code/stages.combined.detoxify
        - data/plan/detoxify-${item}.yaml
      outs:
        - metrics/runs/detoxify-${item}.json: {cache: false}

  # It depends on the folder and not on each file, so `dvc repro -s` can run it at any time.
  report:
    cmd: ${run} stages.combined.report ${here}
    deps: [data/code/stages.combined.report, data/plan, metrics/runs]
    outs:
      - metrics/report.md: {cache: false}
      - metrics/tables: {cache: false}
    metrics:
      - metrics/scores.json: {cache: false}
