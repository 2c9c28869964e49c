# Zhang and Luo (2019). docs/studies.md explains it.
# As in the main pipeline, `configure` runs every time, and writes the fingerprints of code, the
# settings and the links that the other stages depend on.

vars:
  - run: cd ../.. && python -m
  - here: --params studies/long_tail/params.yaml --out studies/long_tail
  - plans: studies/long_tail/data/plan/sets
  - sets: studies/long_tail/data/sets

stages:
  configure:
    cmd: ${run} studies.long_tail.configure ${here}
    always_changed: true
    params:
      - params.yaml:
    deps: [../../longtail, ../../stages, ../../studies/settings.py]
    outs:
      - data/code
      - data/plan
      - data/inputs: {cache: false}

  prepare:
    foreach: ${study.sets}
    do:
      cmd:
        - ${run} stages.fetch --params ${plans}/${item}.yaml --out ${sets}/${item}
        - ${run} stages.hydrate --params ${plans}/${item}.yaml --out ${sets}/${item}
        - ${run} studies.long_tail.fold --params ${plans}/${item}.yaml --out ${sets}/${item}
        - ${run} stages.normalise --params ${plans}/${item}.yaml --out ${sets}/${item}
        - ${run} stages.vocabulary --params ${plans}/${item}.yaml --out ${sets}/${item}
      deps:
        - data/code/stages.fetch
        - data/code/stages.hydrate
        - data/code/studies.long_tail.fold
        - data/code/stages.normalise
        - data/code/stages.vocabulary
        - data/plan/sets/${item}.yaml
        - data/inputs/sets/${item}/training
        - data/inputs/sets/${item}/test
        - data/inputs/sets/${item}/archives
        - data/inputs/sets/${item}/mirrored_archives
        - data/inputs/sets/${item}/withdrawals
        - ../../data/sample
      outs:
        - data/sets/${item}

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
    foreach: ${study.sets}
    do:
      cmd: ${run} studies.long_tail.embed ${here} ${item}
      deps:
        - data/code/studies.long_tail.embed
        - data/plan/embed.json
        - data/pretrained
        - data/sets/${item}/data/normalised
      outs:
        - data/vectors/${item}

  cell:
    matrix:
      set: ${study.sets}
      arch: ${study.architectures}
      vectors: ${study.vectors}
    cmd: ${run} studies.long_tail.cell ${here} ${item.set} ${item.arch} ${item.vectors}
    deps:
      - data/code/studies.long_tail.cell
      - data/inputs/checkpoint-${item.arch}
      - data/plan/cells/${item.set}-${item.arch}-${item.vectors}.json
      - data/sets/${item.set}/data/normalised
      - data/vectors/${item.set}/${item.vectors}
    outs:
      - data/cells/${item.set}-${item.arch}-${item.vectors}.parquet
      - metrics/cells/${item.set}-${item.arch}-${item.vectors}.json: {cache: false}

  check_vectors:
    matrix:
      arch: ${study.checks.vectors.architectures}
    cmd: ${run} studies.long_tail.cell ${here} ${study.checks.vectors.set} ${item.arch} ${study.checks.vectors.vectors}
    deps:
      - data/code/studies.long_tail.cell
      - data/inputs/checkpoint-${item.arch}
      - data/plan/cells/${study.checks.vectors.set}-${item.arch}-${study.checks.vectors.vectors}.json
      - data/sets/${study.checks.vectors.set}/data/normalised
      - data/vectors/${study.checks.vectors.set}/${study.checks.vectors.vectors}
    outs:
      - data/cells/${study.checks.vectors.set}-${item.arch}-${study.checks.vectors.vectors}.parquet
      - metrics/cells/${study.checks.vectors.set}-${item.arch}-${study.checks.vectors.vectors}.json: {cache: false}

  check_order:
    matrix:
      arch: ${study.checks.order.architectures}
    cmd: ${run} studies.long_tail.cell ${here} ${study.checks.order.set} ${item.arch} order
    deps:
      - data/code/studies.long_tail.cell
      - data/inputs/checkpoint-${item.arch}
      - data/plan/cells/${study.checks.order.set}-${item.arch}-order.json
      - data/sets/${study.checks.order.set}/data/normalised
      - data/vectors/${study.checks.order.set}/${study.vectors[0]}
    outs:
      - data/cells/${study.checks.order.set}-${item.arch}-order.parquet
      - metrics/cells/${study.checks.order.set}-${item.arch}-order.json: {cache: false}

  check_authors:
    matrix:
      arch: ${study.checks.authors.architectures}
    cmd: ${run} studies.long_tail.cell ${here} ${study.checks.authors.set} ${item.arch} authors
    deps:
      - data/code/studies.long_tail.cell
      - data/inputs/checkpoint-${item.arch}
      - data/plan/cells/${study.checks.authors.set}-${item.arch}-authors.json
      - data/sets/${study.checks.authors.set}/data/normalised
      - data/vectors/${study.checks.authors.set}/${study.vectors[0]}
    outs:
      - data/cells/${study.checks.authors.set}-${item.arch}-authors.parquet
      - metrics/cells/${study.checks.authors.set}-${item.arch}-authors.json: {cache: false}

  report:
    cmd: ${run} studies.long_tail.report ${here}
    params: [study]
    deps:
      - data/code/studies.long_tail.report
      - data/plan
      - data/sets
      - data/vectors
      - data/cells
    outs:
      - data/errors.csv
      - metrics/report.md: {cache: false}
      - metrics/tables: {cache: false}
      - plots: {cache: false}
    metrics:
      - metrics/scores.json: {cache: false}
