# The recipe that screen.yaml chose, at full size. docs/studies.md explains it.
# `configure` fingerprints the code that each stage imports into data/plan/code, and each model's
# settings into data/recipes. The other stages depend on those, so an edit reruns only what it
# touches.

vars:
  - run: cd ../.. && python -m
  - here: --params studies/best/params.yaml --out studies/best

stages:
  configure:
    cmd: ${run} stages.best.configure ${here}
    params:
      - params.yaml:
    deps: [../../longtail, ../../stages]
    outs:
      - data/plan
      - data/recipes
      - data/inputs: {cache: false}

  fetch:
    cmd: ${run} stages.fetch ${here}
    params: [data.name, fetch, pool.name, pool.path]
    deps: [data/plan/code/stages.fetch, ../../longtail/corpora/files.tsv, ../../data/sample]
    outs: [data/raw]

  hydrate:
    cmd: ${run} stages.hydrate ${here}
    params: [data, hydrate]
    deps:
      - data/plan/code/stages.hydrate
      - data/raw/gold
      - data/inputs/training
      - data/inputs/test
      - data/inputs/archives
      - data/inputs/mirrored_archives
      - data/inputs/withdrawals
    outs:
      - data/hydrated
      - metrics/hydrate.json: {cache: false}

  split:
    cmd: ${run} stages.split ${here}
    params: [split]
    deps: [data/plan/code/stages.split, data/hydrated]
    outs:
      - data/splits
      - metrics/split.json: {cache: false}

  normalise:
    cmd: ${run} stages.normalise ${here}
    deps: [data/plan/code/stages.normalise, data/splits]
    outs: [data/normalised]

  pool:
    cmd: ${run} stages.pool ${here}
    params: [seed, pool, hydrate]
    deps:
      - data/plan/code/stages.pool
      - data/splits
      - data/raw/pool
      - data/inputs/pool
      - data/inputs/archives
      - data/inputs/mirrored_archives
      - data/inputs/withdrawals
      - metrics/hydrate.json
    outs:
      - data/pool
      - metrics/pool.json: {cache: false}

  embed:
    cmd: ${run} stages.embed ${here}
    params: [seed]
    deps:
      - data/plan/code/stages.embed
      - data/recipes/vectors.json
      - data/inputs/vectors
      - data/normalised
      - data/pool
    outs: [data/vectors]

  bias_probes:
    cmd: ${run} stages.bias_probes ${here}
    params: [behaviour, fetch, hydrate.archives]
    deps: [data/plan/code/stages.bias_probes, data/splits]
    outs: [data/bias_probes.json]

  baseline:
    cmd: ${run} stages.baseline ${here}
    deps:
      - data/plan/code/stages.baseline
      - data/bias_probes.json
      - data/recipes/baseline.json
      - data/normalised
    outs: [models/baseline]

  train:
    cmd: ${run} stages.train ${here}
    deps:
      - data/plan/code/stages.train
      - data/bias_probes.json
      - data/recipes/teacher.json
      - data/inputs/teacher
      - data/normalised
      - data/vectors/teacher
    outs: [models/teacher]

  pseudo_label:
    cmd: ${run} stages.pseudo_label ${here}
    params: [pseudo_label]
    deps: [data/plan/code/stages.pseudo_label, data/recipes/teacher.json, models/teacher, data/pool]
    outs:
      - data/pseudo_labels
      - metrics/pseudo_label.json: {cache: false}

  retrain:
    cmd: ${run} stages.retrain ${here}
    deps:
      - data/plan/code/stages.retrain
      - data/bias_probes.json
      - data/recipes/student.json
      - data/inputs/student
      - data/normalised
      - data/vectors/student
      - data/pseudo_labels
    outs: [models/student]

  predict:
    cmd: ${run} stages.best.predict ${here}
    params: [predict]
    deps:
      - data/plan/code/stages.best.predict
      - data/splits
      - models/baseline
      - models/teacher
      - models/student
    outs: [data/predictions.json]

  report:
    cmd: ${run} stages.best.report ${here}
    params: [split.draw_test]
    deps: [data/plan/code/stages.best.report, data/splits, data/predictions.json]
    outs:
      - metrics/report.md: {cache: false}
      - metrics/tables: {cache: false}
    metrics:
      - metrics/scores.json: {cache: false}
