# `configure` runs first, every time. It checks params.yaml and writes what the other stages depend
# on, so that each reruns only when something that it uses has changed:
#   data/code     for each stage, a fingerprint of its script and the code that the script imports
#   data/recipes  for each model, its settings and a fingerprint of its architecture's code
#   data/inputs   links to the files of yours that params.yaml names
# Comments and docstrings do not count in a fingerprint.

stages:
  configure:
    cmd: python -m stages.configure
    always_changed: true
    params:
      - params.yaml:
    deps: [longtail, stages]
    outs:
      - data/code
      - data/recipes
      - data/inputs: {cache: false}

  # Prepare the data.

  fetch:
    cmd: python -m stages.fetch
    params: [data.name, data.language, data.sources, fetch, pool.name, pool.path,
             behaviour.hatecheck, behaviour.everyday]
    deps: [data/code/stages.fetch, data/sample]
    outs: [data/raw]

  hydrate:
    cmd: python -m stages.hydrate
    params: [data, hydrate]
    deps: [data/code/stages.hydrate, data/raw/gold, data/inputs/training, data/inputs/test,
           data/inputs/archives, data/inputs/mirrored_archives, data/inputs/withdrawals]
    outs: [data/hydrated]
    metrics: [metrics/hydrate.json: {cache: false}]

  split:
    cmd: python -m stages.split
    params: [split, data.sources]
    deps: [data/code/stages.split, data/hydrated, data/inputs/start]
    outs: [data/splits]
    metrics: [metrics/split.json: {cache: false}]

  normalise:
    cmd: python -m stages.normalise
    deps: [data/code/stages.normalise, data/splits]
    outs: [data/normalised]

  vocabulary:
    cmd: python -m stages.vocabulary
    deps: [data/code/stages.vocabulary, data/normalised]
    outs:
      - data/uniqueness
      - data/unique_words.json
      - plots/uniqueness.csv: {cache: false}
      - plots/uniqueness.png: {cache: false}
    metrics: [metrics/vocabulary.json: {cache: false}]

  pool:
    cmd: python -m stages.pool
    params: [seed, pool, hydrate]
    deps: [data/code/stages.pool, data/splits, data/raw/pool, data/inputs/pool, metrics/hydrate.json,
           data/inputs/archives, data/inputs/mirrored_archives, data/inputs/withdrawals]
    outs: [data/pool]
    metrics: [metrics/pool.json: {cache: false}]

  traffic:
    cmd: python -m stages.traffic
    params: [seed, train.threshold]
    deps: [data/code/stages.traffic, data/pool]
    outs: [data/traffic.json]

  embed:
    cmd: python -m stages.embed
    params: [seed]
    deps: [data/code/stages.embed, data/recipes/vectors.json, data/inputs/vectors, data/normalised,
           data/pool]
    outs: [data/vectors]

  probes:
    cmd: python -m stages.probes
    params: [behaviour, data.language, evaluate.reference, fetch, hydrate.archives]
    deps: [data/code/stages.probes, data/splits, data/pool, data/inputs/reference,
           data/inputs/start, data/inputs/transfer, data/inputs/archives,
           data/inputs/mirrored_archives, data/inputs/withdrawals]
    outs: [data/probes.json]

  # Train each model's weights, then package them as a model folder. Later stages depend on a
  # folder's fingerprint, which covers all that decides its scores and leaves out its card.
  # data/probabilities only saves time: a stage that does not find a text there scores it.

  baseline:
    cmd: python -m stages.baseline
    deps: [data/code/stages.baseline, data/recipes/training/baseline.json, data/normalised]
    outs: [data/weights/baseline]

  package_baseline:
    cmd: python -m stages.package baseline
    params: [predict]
    deps: [data/code/stages.package, data/recipes/baseline.json, data/weights/baseline, data/splits,
           data/probes.json, data/traffic.json]
    outs: [models/baseline, data/fingerprints/baseline, data/probabilities/baseline]

  train:
    cmd: python -m stages.train
    deps: [data/code/stages.train, data/recipes/training/teacher.json, data/normalised,
           data/vectors/teacher, data/inputs/teacher]
    outs: [data/weights/teacher]

  package_teacher:
    cmd: python -m stages.package teacher
    params: [predict]
    deps: [data/code/stages.package, data/recipes/teacher.json, data/weights/teacher, data/splits,
           data/probes.json, data/traffic.json]
    outs: [models/teacher, data/fingerprints/teacher, data/probabilities/teacher]

  reseed:
    cmd: python -m stages.reseed
    params: [seeds]
    deps: [data/code/stages.reseed, data/recipes/training/teacher.json, data/normalised,
           data/vectors/teacher, data/inputs/teacher]
    outs: [data/weights/seeds]

  package_seeds:
    cmd: python -m stages.package_seeds
    params: [predict]
    deps: [data/code/stages.package_seeds, data/recipes/teacher.json, data/weights/seeds, data/splits,
           data/traffic.json]
    outs: [models/seeds, data/fingerprints/seeds]

  pseudo_label:
    cmd: python -m stages.pseudo_label
    params: [pseudo_label, student.train]
    deps: [data/code/stages.pseudo_label, data/fingerprints/teacher, data/pool, data/inputs/engine]
    outs: [data/pseudo_labels]
    metrics: [metrics/pseudo_label.json: {cache: false}]

  retrain:
    cmd: python -m stages.retrain
    params: [student.train]
    deps: [data/code/stages.retrain, data/recipes/training/student.json, data/normalised,
           data/vectors/student, data/inputs/student, data/pseudo_labels]
    outs: [data/weights/student]

  package_student:
    cmd: python -m stages.package student
    params: [predict]
    deps: [data/code/stages.package, data/recipes/student.json, data/weights/student, data/splits,
           data/probes.json, data/traffic.json]
    outs: [models/student, data/fingerprints/student, data/probabilities/student]

  # Evaluate the models.

  predict:
    cmd: python -m stages.predict
    params: [predict, evaluate.reference]
    deps: [data/code/stages.predict, data/fingerprints/baseline, data/fingerprints/teacher,
           data/fingerprints/student, data/fingerprints/seeds, data/splits, data/inputs/reference,
           data/recipes/reference.json]
    outs: [data/predictions]

  behaviour:
    cmd: python -m stages.behaviour
    params: [predict, evaluate.reference]
    deps: [data/code/stages.behaviour, data/fingerprints/baseline, data/fingerprints/teacher,
           data/fingerprints/student, data/probes.json, data/inputs/reference,
           data/recipes/reference.json]
    outs: [metrics/behaviour_details.json: {cache: false}]
    metrics: [metrics/behaviour.json: {cache: false}]

  evaluate:
    cmd: python -m stages.evaluate
    params: [evaluate.prevalence]
    deps: [data/code/stages.evaluate, data/predictions, data/splits, data/uniqueness, data/pool,
           data/pseudo_labels, models/baseline/training.json, models/teacher/training.json,
           models/student]
    outs:
      - data/mistakes.json
      - metrics/details.json: {cache: false}
      - metrics/intervals.json: {cache: false}
      - metrics/probabilities.csv: {cache: false}
      - plots/confusion.csv: {cache: false}
      - plots/precision_recall.csv: {cache: false}
      - plots/recall_by_uniqueness.csv: {cache: false}
      - plots/reliability.csv: {cache: false}
      - plots/training.csv: {cache: false}
    metrics:
      - metrics/scores.json: {cache: false}
      - metrics/long_tail.json: {cache: false}
      - metrics/training.json: {cache: false}
      - metrics/solid_agreement.json: {cache: false}

  report:
    cmd: python -m stages.report
    deps: [data/code/stages.report, data/mistakes.json, metrics/scores.json, metrics/details.json,
           metrics/intervals.json, metrics/long_tail.json, metrics/behaviour_details.json,
           metrics/training.json, metrics/hydrate.json, metrics/split.json, metrics/pool.json,
           metrics/solid_agreement.json, plots/confusion.csv, plots/precision_recall.csv,
           plots/recall_by_uniqueness.csv, plots/reliability.csv, plots/training.csv]
    outs:
      - report.html
      - metrics/report.md: {cache: false}
      - plots/confusion.png: {cache: false}
      - plots/precision_recall.png: {cache: false}
      - plots/recall_by_uniqueness.png: {cache: false}
      - plots/reliability.png: {cache: false}
      - plots/hatecheck.png: {cache: false}
      - plots/training.png: {cache: false}

plots:
  - confusion:
      title: Confusion
      template: longtail/reports/templates/confusion.json
      x: predicted
      y: {plots/confusion.csv: actual}
  - precision_recall:
      title: Precision against recall
      template: longtail/reports/templates/curves.json
      x: recall
      y: {plots/precision_recall.csv: precision}
  - validation_macro_f1:
      title: Validation macro F1
      template: longtail/reports/templates/curves.json
      x: epoch
      y: {plots/training.csv: validation_macro_f1}
  - training_loss:
      title: Training loss
      template: longtail/reports/templates/curves.json
      x: epoch
      y: {plots/training.csv: training_loss}
  - uniqueness:
      title: Share of each class in each uniqueness bin
      template: longtail/reports/templates/curves.json
      x: bin
      y: {plots/uniqueness.csv: share}
  - recall_by_uniqueness:
      title: Recall by uniqueness bin
      template: longtail/reports/templates/curves.json
      x: bin
      y: {plots/recall_by_uniqueness.csv: recall}
  - reliability:
      title: Share that is hateful at each probability
      template: longtail/reports/templates/curves.json
      x: probability
      y: {plots/reliability.csv: hateful_share}
  - plots/reliability.png
  - plots/hatecheck.png
  - plots/uniqueness.png
  - plots/recall_by_uniqueness.png
  - plots/confusion.png
  - plots/precision_recall.png
  - plots/training.png
