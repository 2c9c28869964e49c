# Zhang and Luo (2019). docs/studies.md explains it.
# `configure` fingerprints the code that each stage imports into data/plan/code, and the settings of
# each set and cell into data/plan. The other stages depend on those, so an edit reruns only what it
# touches.

vars:
  - run: cd ../.. && python -m
  - here: --params studies/long_tail/params.yaml --out studies/long_tail
  - plans: studies/long_tail/data/plan/sets
  - sets: studies/long_tail/data/sets

stages:
  configure:
    cmd: ${run} stages.long_tail.configure ${here}
    params:
      - params.yaml:
    deps: [../../longtail, ../../stages]
    outs:
      - data/plan
      - data/inputs: {cache: false}

  prepare:
    foreach: ${study.sets}
    do:
      cmd:
        - ${run} stages.fetch --params ${plans}/${item}.yaml --out ${sets}/${item}
        - ${run} stages.hydrate --params ${plans}/${item}.yaml --out ${sets}/${item}
        - ${run} stages.long_tail.fold --params ${plans}/${item}.yaml --out ${sets}/${item}
        - ${run} stages.normalise --params ${plans}/${item}.yaml --out ${sets}/${item}
        - ${run} stages.vocabulary --params ${plans}/${item}.yaml --out ${sets}/${item}
      deps:
        - data/plan/code/stages.fetch
        - data/plan/code/stages.hydrate
        - data/plan/code/stages.long_tail.fold
        - data/plan/code/stages.normalise
        - data/plan/code/stages.vocabulary
        - data/plan/sets/${item}.yaml
        - data/inputs/sets/${item}/training
        - data/inputs/sets/${item}/test
        - data/inputs/sets/${item}/archives
        - data/inputs/sets/${item}/mirrored_archives
        - data/inputs/sets/${item}/withdrawals
        - ../../longtail/corpora/files.tsv
        - ../../data/sample
      outs:
        - data/sets/${item}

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
    foreach: ${study.sets}
    do:
      cmd: ${run} stages.long_tail.embed ${here} ${item}
      deps:
        - data/plan/code/stages.long_tail.embed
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
    cmd: ${run} stages.long_tail.cell ${here} ${item.set} ${item.arch} ${item.vectors}
    deps:
      - data/plan/code/stages.long_tail.cell
      - data/plan/cells/${item.set}-${item.arch}-${item.vectors}.json
      - data/sets/${item.set}/data/normalised
      - data/vectors/${item.set}/${item.vectors}
    outs:
      - data/cells/${item.set}-${item.arch}-${item.vectors}.parquet
      - metrics/cells/${item.set}-${item.arch}-${item.vectors}.json: {cache: false}

  check_vectors:
    matrix:
      arch: ${study.checks.vectors.architectures}
    cmd: ${run} stages.long_tail.cell ${here} ${study.checks.vectors.set} ${item.arch} ${study.checks.vectors.vectors}
    deps:
      - data/plan/code/stages.long_tail.cell
      - data/plan/cells/${study.checks.vectors.set}-${item.arch}-${study.checks.vectors.vectors}.json
      - data/sets/${study.checks.vectors.set}/data/normalised
      - data/vectors/${study.checks.vectors.set}/${study.checks.vectors.vectors}
    outs:
      - data/cells/${study.checks.vectors.set}-${item.arch}-${study.checks.vectors.vectors}.parquet
      - metrics/cells/${study.checks.vectors.set}-${item.arch}-${study.checks.vectors.vectors}.json: {cache: false}

  check_order:
    matrix:
      arch: ${study.checks.order.architectures}
    cmd: ${run} stages.long_tail.cell ${here} ${study.checks.order.set} ${item.arch} order
    deps:
      - data/plan/code/stages.long_tail.cell
      - data/plan/cells/${study.checks.order.set}-${item.arch}-order.json
      - data/sets/${study.checks.order.set}/data/normalised
      - data/vectors/${study.checks.order.set}/${study.vectors[0]}
    outs:
      - data/cells/${study.checks.order.set}-${item.arch}-order.parquet
      - metrics/cells/${study.checks.order.set}-${item.arch}-order.json: {cache: false}

  check_authors:
    matrix:
      arch: ${study.checks.authors.architectures}
    cmd: ${run} stages.long_tail.cell ${here} ${study.checks.authors.set} ${item.arch} authors
    deps:
      - data/plan/code/stages.long_tail.cell
      - data/plan/cells/${study.checks.authors.set}-${item.arch}-authors.json
      - data/sets/${study.checks.authors.set}/data/normalised
      - data/vectors/${study.checks.authors.set}/${study.vectors[0]}
    outs:
      - data/cells/${study.checks.authors.set}-${item.arch}-authors.parquet
      - metrics/cells/${study.checks.authors.set}-${item.arch}-authors.json: {cache: false}

  report:
    cmd: ${run} stages.long_tail.report ${here}
    params: [study]
    deps:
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
