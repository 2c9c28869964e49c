# Suryawanshi et al. (2020). docs/studies.md explains it.
# `configure` fingerprints the code that each stage imports into data/plan/code, and each model's
# settings into data/plan/<arch>. The other stages depend on those, so an edit reruns only what it
# touches.

vars:
  - run: cd ../.. && python -m
  - here: --params studies/offenseval/params.yaml --out studies/offenseval

stages:
  configure:
    cmd: ${run} stages.offenseval.configure ${here}
    params:
      - params.yaml:
    deps: [../../longtail, ../../stages]
    outs:
      - data/plan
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

  pretrain:
    foreach: ${embed.sources}
    do:
      cmd: ${run} stages.pretrain ${here} ${key}
      deps:
        - data/plan/code/stages.pretrain
        - data/plan/sources/${key}.json
        - data/inputs/vectors/${key}
      outs:
        - data/pretrained/${key}

  embed:
    foreach: ${study.candidates}
    do:
      cmd: ${run} stages.offenseval.embed ${here} ${item}
      deps:
        - data/plan/code/stages.offenseval.embed
        - data/plan/${item}/vectors.json
        - data/pretrained
        - data/normalised
      outs:
        - data/vectors/candidates/${item}

  compete:
    foreach: ${study.candidates}
    do:
      cmd: ${run} stages.offenseval.compete ${here} ${item}
      deps:
        - data/plan/code/stages.offenseval.compete
        - data/plan/${item}/teacher.json
        - data/inputs/${item}
        - data/normalised
        - data/vectors/candidates/${item}
      outs:
        - models/candidates/${item}

  select:
    cmd: ${run} stages.offenseval.select ${here}
    params: [study.candidates]
    deps: [data/plan, models/candidates, data/vectors/candidates]
    outs:
      - models/teacher
      - data/recipes
      - data/vectors/student
      - metrics/selection.json: {cache: false}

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
      - data/recipes/student.json
      - data/normalised
      - data/vectors/student
      - data/pseudo_labels
    outs: [models/student]

  predict:
    cmd: ${run} stages.offenseval.predict ${here}
    params: [predict, study.candidates]
    deps:
      - data/plan/code/stages.offenseval.predict
      - data/splits
      - models/candidates
      - models/teacher
      - models/student
    outs: [data/predictions]

  report:
    cmd: ${run} stages.offenseval.report ${here}
    deps:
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
