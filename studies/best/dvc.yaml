# The recipe that screen.yaml chose, at full size. docs/studies.md explains it.
# As in the main pipeline, `configure` runs every time, and writes the fingerprints of code, the
# settings and the links that the other stages depend on.

vars:
  - run: cd ../.. && python -m
  - here: --params studies/best/params.yaml --out studies/best

stages:
  configure:
    cmd: ${run} stages.best.configure ${here}
    always_changed: true
    params:
      - params.yaml:
    deps: [../../longtail, ../../stages]
    outs:
      - data/code
      - data/recipes
      - data/inputs: {cache: false}

  fetch:
    cmd: ${run} stages.fetch ${here}
    params: [data.name, fetch, pool.name, pool.path]
    deps: [data/code/stages.fetch, ../../data/sample]
    outs: [data/raw]

  hydrate:
    cmd: ${run} stages.hydrate ${here}
    params: [data, hydrate]
    deps:
      - data/code/stages.hydrate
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
    deps: [data/code/stages.split, data/hydrated]
    outs:
      - data/splits
      - metrics/split.json: {cache: false}

  normalise:
    cmd: ${run} stages.normalise ${here}
    deps: [data/code/stages.normalise, data/splits]
    outs: [data/normalised]

  pool:
    cmd: ${run} stages.pool ${here}
    params: [seed, pool, hydrate]
    deps:
      - data/code/stages.pool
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
      - data/code/stages.embed
      - data/recipes/vectors.json
      - data/inputs/vectors
      - data/normalised
      - data/pool
    outs: [data/vectors]

  probes:
    cmd: ${run} stages.probes ${here}
    params: [behaviour, data, evaluate.reference, fetch, hydrate.archives]
    deps: [data/code/stages.probes, data/splits, data/pool, data/inputs/reference,
           data/inputs/transfer, data/inputs/archives, data/inputs/mirrored_archives,
           data/inputs/withdrawals]
    outs: [data/probes.json]

  baseline:
    cmd: ${run} stages.baseline ${here}
    deps: [data/code/stages.baseline, data/recipes/training/baseline.json, data/normalised]
    outs: [data/weights/baseline]

  package_baseline:
    cmd: ${run} stages.package ${here} baseline
    params: [predict]
    deps: [data/code/stages.package, data/recipes/baseline.json, data/weights/baseline, data/splits,
           data/probes.json]
    outs: [models/baseline, data/fingerprints/baseline]

  train:
    cmd: ${run} stages.train ${here}
    deps: [data/code/stages.train, data/recipes/training/teacher.json, data/normalised,
           data/vectors/teacher, data/inputs/teacher]
    outs: [data/weights/teacher]

  package_teacher:
    cmd: ${run} stages.package ${here} teacher
    params: [predict]
    deps: [data/code/stages.package, data/recipes/teacher.json, data/weights/teacher, data/splits,
           data/probes.json]
    outs: [models/teacher, data/fingerprints/teacher]

  pseudo_label:
    cmd: ${run} stages.pseudo_label ${here}
    params: [pseudo_label, student.train]
    deps: [data/code/stages.pseudo_label, data/fingerprints/teacher, data/pool, data/inputs/engine]
    outs:
      - data/pseudo_labels
      - metrics/pseudo_label.json: {cache: false}

  retrain:
    cmd: ${run} stages.retrain ${here}
    params: [student.train]
    deps: [data/code/stages.retrain, data/recipes/training/student.json, data/normalised,
           data/vectors/student, data/inputs/student, data/pseudo_labels]
    outs: [data/weights/student]

  package_student:
    cmd: ${run} stages.package ${here} student
    params: [predict]
    deps: [data/code/stages.package, data/recipes/student.json, data/weights/student, data/splits,
           data/probes.json]
    outs: [models/student, data/fingerprints/student]

  predict:
    cmd: ${run} stages.best.predict ${here}
    params: [predict]
    deps: [data/code/stages.best.predict, data/splits, data/fingerprints]
    outs: [data/predictions.json]

  report:
    cmd: ${run} stages.best.report ${here}
    params: [split.draw_test]
    deps: [data/code/stages.best.report, data/splits, data/predictions.json]
    outs:
      - metrics/report.md: {cache: false}
      - metrics/tables: {cache: false}
    metrics:
      - metrics/scores.json: {cache: false}
