# Suryawanshi et al. (2020). docs/studies.md explains it.
# As in the main pipeline, `configure` runs every time, and writes the fingerprints of code, the
# settings and the links that the other stages depend on.

vars:
  - run: cd ../.. && python -m
  - here: --params studies/offenseval/params.yaml --out studies/offenseval
  - chosen: --params studies/offenseval/data/chosen.yaml --out studies/offenseval

stages:
  configure:
    cmd: ${run} studies.offenseval.configure ${here}
    always_changed: true
    params:
      - params.yaml:
    deps: [../../longtail, ../../stages, ../../studies/settings.py]
    outs:
      - data/code
      - data/plan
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

  pretrain:
    foreach: ${embed.sources}
    do:
      cmd: ${run} studies.pretrain ${here} ${key}
      deps:
        - data/code/studies.pretrain
        - data/plan/sources/${key}.json
        - data/inputs/vectors/${key}
      outs:
        - data/pretrained/${key}

  embed:
    foreach: ${study.candidates}
    do:
      cmd: ${run} studies.offenseval.embed ${here} ${item}
      deps:
        - data/code/studies.offenseval.embed
        - data/plan/${item}/vectors.json
        - data/pretrained
        - data/normalised
      outs:
        - data/vectors/candidates/${item}

  compete:
    foreach: ${study.candidates}
    do:
      cmd: ${run} studies.offenseval.compete ${here} ${item}
      deps:
        - data/code/studies.offenseval.compete
        - data/plan/${item}/training/teacher.json
        - data/inputs/${item}
        - data/normalised
        - data/vectors/candidates/${item}
      outs:
        - data/weights/candidates/${item}

  package:
    foreach: ${study.candidates}
    do:
      cmd: ${run} studies.offenseval.package ${here} ${item}
      params: [predict]
      deps:
        - data/code/studies.offenseval.package
        - data/plan/${item}/teacher.json
        - data/weights/candidates/${item}
        - data/splits
      outs:
        - models/candidates/${item}

  select:
    cmd: ${run} studies.offenseval.select ${here}
    params:
      - params.yaml:
    deps: [data/code/studies.offenseval.select, data/plan, models/candidates, data/vectors/candidates]
    outs:
      - models/teacher
      - data/fingerprints/teacher
      - data/chosen.yaml
      - data/vectors/student
      - metrics/selection.json: {cache: false}

  pseudo_label:
    cmd: ${run} stages.pseudo_label ${here}
    params: [pseudo_label, student.train]
    deps: [data/code/stages.pseudo_label, data/fingerprints/teacher, data/pool, data/inputs/engine]
    outs:
      - data/pseudo_labels
      - metrics/pseudo_label.json: {cache: false}

  retrain:
    cmd: ${run} stages.retrain ${chosen}
    params: [student.train]
    deps: [data/code/stages.retrain, data/chosen.yaml, data/normalised,
           data/vectors/student, data/inputs/student, data/pseudo_labels]
    outs: [data/weights/student]

  package_student:
    cmd: ${run} stages.package ${chosen} student
    params: [predict]
    deps: [data/code/stages.package, data/chosen.yaml, data/weights/student, data/splits]
    outs: [models/student, data/fingerprints/student]

  predict:
    cmd: ${run} studies.offenseval.predict ${here}
    params: [predict, study.candidates]
    deps:
      - data/code/studies.offenseval.predict
      - data/splits
      - data/plan
      - data/fingerprints
      - models/candidates
    outs: [data/predictions]

  report:
    cmd: ${run} studies.offenseval.report ${here}
    deps:
      - data/code/studies.offenseval.report
      - data/plan
      - data/splits
      - data/pool
      - data/pseudo_labels
      - data/predictions
      - metrics/selection.json
      - models/student
    outs:
      - metrics/report.md: {cache: false}
      - metrics/details.json: {cache: false}
      - metrics/tables: {cache: false}
      - plots/confusion.png: {cache: false}
    metrics:
      - metrics/scores.json: {cache: false}
