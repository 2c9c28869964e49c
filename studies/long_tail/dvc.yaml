# Zhang and Luo (2019). docs/studies.md explains it.
# As in the main pipeline, each stage lists its settings, its data and the code that it imports.

vars:
  - run: cd ../.. && python -m
  - here: --params studies/long_tail/params.yaml --out studies/long_tail

stages:
  # This runs first, every time. It checks params.yaml, and links to the files that it names.
  configure:
    cmd: ${run} studies.long_tail.configure ${here}
    always_changed: true
    outs: [data/inputs: {cache: false}]

  prepare:
    foreach: ${study.sets}
    do:
      cmd: ${run} studies.long_tail.prepare ${here} ${item}
      params: [data, fetch, hydrate, pool, study.folds, split.seed]
      deps: ["data/inputs/sets/${item}/training", "data/inputs/sets/${item}/test",
             "data/inputs/sets/${item}/archives", "data/inputs/sets/${item}/mirrored_archives",
             "data/inputs/sets/${item}/withdrawals", ../../data/sample,
             prepare.py, folds.py, ../../stages/fetch.py, ../../stages/hydrate.py,
             ../../stages/normalise.py, ../../stages/vocabulary.py, ../../stages/stage.py,
             ../../longtail/core, ../../longtail/text, ../../longtail/datasets,
             ../../longtail/models, ../../longtail/evaluation, ../../longtail/reports]
      outs:
        - data/sets/${item}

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
    foreach: ${study.sets}
    do:
      cmd: ${run} studies.long_tail.embed ${here} ${item}
      params: [study.profile, embed.sources]
      deps: [data/pretrained, "data/sets/${item}/data/normalised",
             embed.py, ../pretrain.py, ../settings.py, ../../stages/stage.py, ../../longtail/core,
             ../../longtail/text, ../../longtail/datasets, ../../longtail/models,
             ../../longtail/training]
      outs:
        - data/vectors/${item}

  cell:
    matrix:
      set: ${study.sets}
      arch: ${study.architectures}
      vectors: ${study.vectors}
    cmd: ${run} studies.long_tail.cell ${here} ${item.set} ${item.arch} ${item.vectors}
    params: [seed, split, train, "model.${item.arch}"]
    deps: ["data/sets/${item.set}/data/normalised", "data/vectors/${item.set}/${item.vectors}",
           "data/inputs/checkpoint-${item.arch}", "data/inputs/checkpoint-${item.arch}.hub",
           cell.py, folds.py, settings.py, ../settings.py, ../../stages/stage.py,
           ../../longtail/core, ../../longtail/text, ../../longtail/datasets, ../../longtail/models,
           ../../longtail/training]
    outs:
      - data/cells/${item.set}-${item.arch}-${item.vectors}.parquet
      - metrics/cells/${item.set}-${item.arch}-${item.vectors}.json: {cache: false}

  check_vectors:
    matrix:
      arch: ${study.checks.vectors.architectures}
    cmd: ${run} studies.long_tail.cell ${here} ${study.checks.vectors.set} ${item.arch} ${study.checks.vectors.vectors}
    params: [seed, split, train, "model.${item.arch}"]
    deps: ["data/sets/${study.checks.vectors.set}/data/normalised",
           "data/vectors/${study.checks.vectors.set}/${study.checks.vectors.vectors}",
           "data/inputs/checkpoint-${item.arch}", "data/inputs/checkpoint-${item.arch}.hub",
           cell.py, folds.py, settings.py, ../settings.py, ../../stages/stage.py,
           ../../longtail/core, ../../longtail/text, ../../longtail/datasets, ../../longtail/models,
           ../../longtail/training]
    outs:
      - data/cells/${study.checks.vectors.set}-${item.arch}-${study.checks.vectors.vectors}.parquet
      - metrics/cells/${study.checks.vectors.set}-${item.arch}-${study.checks.vectors.vectors}.json: {cache: false}

  check_order:
    matrix:
      arch: ${study.checks.order.architectures}
    cmd: ${run} studies.long_tail.cell ${here} ${study.checks.order.set} ${item.arch} order
    params: [seed, split, train, "model.${item.arch}"]
    deps: ["data/sets/${study.checks.order.set}/data/normalised",
           "data/vectors/${study.checks.order.set}/${study.vectors[0]}",
           "data/inputs/checkpoint-${item.arch}", "data/inputs/checkpoint-${item.arch}.hub",
           cell.py, folds.py, settings.py, ../settings.py, ../../stages/stage.py,
           ../../longtail/core, ../../longtail/text, ../../longtail/datasets, ../../longtail/models,
           ../../longtail/training]
    outs:
      - data/cells/${study.checks.order.set}-${item.arch}-order.parquet
      - metrics/cells/${study.checks.order.set}-${item.arch}-order.json: {cache: false}

  check_authors:
    matrix:
      arch: ${study.checks.authors.architectures}
    cmd: ${run} studies.long_tail.cell ${here} ${study.checks.authors.set} ${item.arch} authors
    params: [seed, split, train, "model.${item.arch}"]
    deps: ["data/sets/${study.checks.authors.set}/data/normalised",
           "data/vectors/${study.checks.authors.set}/${study.vectors[0]}",
           "data/inputs/checkpoint-${item.arch}", "data/inputs/checkpoint-${item.arch}.hub",
           cell.py, folds.py, settings.py, ../settings.py, ../../stages/stage.py,
           ../../longtail/core, ../../longtail/text, ../../longtail/datasets, ../../longtail/models,
           ../../longtail/training]
    outs:
      - data/cells/${study.checks.authors.set}-${item.arch}-authors.parquet
      - metrics/cells/${study.checks.authors.set}-${item.arch}-authors.json: {cache: false}

  report:
    cmd: ${run} studies.long_tail.report ${here}
    params:
      - params.yaml:
    deps: [data/sets, data/vectors, data/cells,
           report.py, tables.py, departures.py, settings.py, ../reports.py, ../settings.py,
           ../../stages/stage.py, ../../longtail/core, ../../longtail/text, ../../longtail/datasets,
           ../../longtail/models, ../../longtail/training, ../../longtail/evaluation,
           ../../longtail/reports]
    outs:
      - data/errors.csv
      - metrics/report.md: {cache: false}
      - plots: {cache: false}
    metrics: [metrics/scores.json: {cache: false}]
