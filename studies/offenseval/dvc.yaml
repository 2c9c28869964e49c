# Suryawanshi et al. (2020). docs/studies.md explains it.
# As in the main pipeline, each stage lists its settings, its data and the code that it imports.

vars:
  - run: cd ../.. && python -m
  - here: --params studies/offenseval/params.yaml --out studies/offenseval

stages:
  # This runs first, every time. It checks params.yaml, and links to the files that it names.
  configure:
    cmd: ${run} studies.offenseval.configure ${here}
    always_changed: true
    outs: [data/inputs: {cache: false}]

  fetch:
    cmd: ${run} stages.fetch ${here}
    params: [data, fetch, pool.name, pool.path]
    deps: [data/inputs/checked, ../../data/sample,
           ../../stages/fetch.py, ../../stages/stage.py, ../../longtail/core, ../../longtail/text,
           ../../longtail/datasets]
    outs: [data/raw]

  hydrate:
    cmd: ${run} stages.hydrate ${here}
    params: [data, hydrate]
    deps: [data/raw/gold, data/inputs/training, data/inputs/test, data/inputs/archives,
           data/inputs/mirrored_archives, data/inputs/withdrawals,
           ../../stages/hydrate.py, ../../stages/stage.py, ../../longtail/core, ../../longtail/text,
           ../../longtail/datasets]
    outs:
      - data/hydrated
      - metrics/hydrate.json: {cache: false}

  split:
    cmd: ${run} stages.split ${here}
    params: [split, data.name]
    deps: [data/hydrated,
           ../../stages/split.py, ../../stages/stage.py, ../../longtail/core, ../../longtail/text,
           ../../longtail/datasets]
    outs:
      - data/splits
      - metrics/split.json: {cache: false}

  normalise:
    cmd: ${run} stages.normalise ${here}
    deps: [data/splits,
           ../../stages/normalise.py, ../../stages/stage.py, ../../longtail/core,
           ../../longtail/text]
    outs: [data/normalised]

  pool:
    cmd: ${run} stages.pool ${here}
    params: [seed, pool, hydrate]
    deps: [data/splits, data/raw/pool, data/inputs/pool, metrics/hydrate.json, data/inputs/archives,
           data/inputs/mirrored_archives, data/inputs/withdrawals,
           ../../stages/pool.py, ../../stages/stage.py, ../../longtail/core, ../../longtail/text,
           ../../longtail/datasets]
    outs:
      - data/pool
      - metrics/pool.json: {cache: false}

  pretrain:
    foreach: ${embed.sources}
    do:
      cmd: ${run} studies.pretrain ${here} ${key}
      params: [seed, study.corpus, study.profile, "embed.sources.${key}"]
      deps: ["data/inputs/vectors/${key}",
             ../pretrain.py, ../settings.py, ../../stages/stage.py, ../../longtail/core,
             ../../longtail/text, ../../longtail/datasets, ../../longtail/models,
             ../../longtail/training]
      outs:
        - data/pretrained/${key}

  embed:
    foreach: ${study.candidates}
    do:
      cmd: ${run} studies.offenseval.embed ${here} ${item}
      params: [embed.common_words, "model.${item}"]
      deps: [data/pretrained, data/normalised,
             embed.py, ../pretrain.py, ../settings.py, ../../stages/stage.py, ../../longtail/core,
             ../../longtail/text, ../../longtail/datasets, ../../longtail/models,
             ../../longtail/training]
      outs:
        - data/vectors/candidates/${item}

  compete:
    foreach: ${study.candidates}
    do:
      cmd: ${run} studies.offenseval.compete ${here} ${item}
      params: [seed, train, "model.${item}"]
      deps: [data/normalised, "data/vectors/candidates/${item}", "data/inputs/${item}",
             "data/inputs/${item}.hub",
             compete.py, ../../stages/stage.py, ../../longtail/core, ../../longtail/text,
             ../../longtail/datasets, ../../longtail/models, ../../longtail/training]
      outs:
        - data/weights/candidates/${item}

  package:
    foreach: ${study.candidates}
    do:
      cmd: ${run} studies.offenseval.package ${here} ${item}
      params: [train, "model.${item}", data, predict]
      deps: ["data/weights/candidates/${item}", data/splits, "data/inputs/${item}",
             "data/inputs/${item}.hub",
             package.py, ../../stages/stage.py, ../../longtail/core, ../../longtail/text,
             ../../longtail/datasets, ../../longtail/models, ../../longtail/training,
             ../../longtail/evaluation, ../../longtail/reports, ../../longtail/packaging.py]
      outs:
        - models/candidates/${item}

  select:
    cmd: ${run} studies.offenseval.select ${here}
    params: [study.candidates]
    deps: [models/candidates, data/vectors/candidates,
           select.py, settings.py, ../settings.py, ../../stages/stage.py, ../../longtail/core,
           ../../longtail/text, ../../longtail/datasets, ../../longtail/models,
           ../../longtail/training]
    outs:
      - models/teacher
      - data/fingerprints/teacher
      - data/vectors/student
      - metrics/selection.json: {cache: false}

  pseudo_label:
    cmd: ${run} stages.pseudo_label ${here}
    params: [pseudo_label, student.train]
    deps: [data/fingerprints/teacher, data/pool, data/inputs/engine,
           ../../stages/pseudo_label.py, ../../stages/stage.py, ../../longtail/core,
           ../../longtail/text, ../../longtail/datasets, ../../longtail/models,
           ../../longtail/training, ../../longtail/labeller]
    outs:
      - data/pseudo_labels
      - metrics/pseudo_label.json: {cache: false}

  # `select` chooses the student's block, so all of `model` counts.
  retrain:
    cmd: ${run} studies.offenseval.retrain ${here}
    params: [seed, model, train, student]
    deps: [metrics/selection.json, data/normalised, data/vectors/student, data/pseudo_labels,
           data/inputs/student, data/inputs/student.hub,
           retrain.py, settings.py, ../settings.py, ../../stages/retrain.py, ../../stages/stage.py,
           ../../longtail/core, ../../longtail/text, ../../longtail/datasets, ../../longtail/models,
           ../../longtail/training]
    outs: [data/weights/student]

  package_student:
    cmd: ${run} studies.offenseval.package_student ${here}
    params: [model, train, student, pool.name, pool.path, data, predict]
    deps: [metrics/selection.json, data/weights/student, data/splits, data/inputs/student,
           data/inputs/student.hub,
           package_student.py, settings.py, ../settings.py, ../../stages/package.py,
           ../../stages/stage.py, ../../longtail/core, ../../longtail/text, ../../longtail/datasets,
           ../../longtail/models, ../../longtail/training, ../../longtail/evaluation,
           ../../longtail/reports, ../../longtail/packaging.py]
    outs:
      - models/student
      - data/fingerprints/student
      - data/probabilities/student

  predict:
    cmd: ${run} studies.offenseval.predict ${here}
    params: [predict, study.candidates]
    deps: [data/splits, data/fingerprints, models/candidates,
           predict.py, settings.py, ../settings.py, ../../stages/stage.py, ../../longtail/core,
           ../../longtail/text, ../../longtail/datasets, ../../longtail/models,
           ../../longtail/training]
    outs: [data/predictions]

  report:
    cmd: ${run} studies.offenseval.report ${here}
    params:
      - params.yaml:
    deps: [data/splits, data/pool, data/pseudo_labels, data/predictions, metrics/selection.json,
           models/teacher, models/student,
           report.py, ../reports.py, ../settings.py, ../../stages/stage.py, ../../longtail/core,
           ../../longtail/text, ../../longtail/datasets, ../../longtail/models,
           ../../longtail/training, ../../longtail/evaluation, ../../longtail/reports]
    outs:
      - metrics/report.md: {cache: false}
      - metrics/details.json: {cache: false}
      - plots/confusion.png: {cache: false}
    metrics: [metrics/scores.json: {cache: false}]
