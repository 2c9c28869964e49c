# Each stage lists the settings that it reads, and depends on its data, its script and the library
# folders that the script imports. tests/test_structure.py checks that the lists are complete.

stages:
  # This runs first, every time. It checks params.yaml, and writes what `deps` cannot name: links to
  # your files, the commit behind each name on the Hugging Face Hub (in NAME.hub), and the student's
  # block of `model` (in student.json), which has no name here while student.arch is null.
  configure:
    cmd: python -m stages.configure
    always_changed: true
    outs: [data/inputs: {cache: false}]

  # Prepare the data.

  fetch:
    cmd: python -m stages.fetch
    params: [data.name, data.language, data.sources, fetch, pool.name, pool.path,
             behaviour.hatecheck, behaviour.everyday]
    deps: [data/inputs/checked, data/sample,
           stages/fetch.py, stages/stage.py, longtail/core, longtail/text, longtail/datasets]
    outs: [data/raw]

  hydrate:
    cmd: python -m stages.hydrate
    params: [data, hydrate]
    deps: [data/raw/gold, data/inputs/training, data/inputs/test, data/inputs/archives,
           data/inputs/mirrored_archives, data/inputs/withdrawals,
           stages/hydrate.py, stages/stage.py, longtail/core, longtail/text, longtail/datasets]
    outs: [data/hydrated, metrics/hydrate.json: {cache: false}]

  split:
    cmd: python -m stages.split
    params: [split, data.name, data.sources]
    deps: [data/hydrated, data/inputs/start,
           stages/split.py, stages/stage.py, longtail/core, longtail/text, longtail/datasets]
    outs: [data/splits, metrics/split.json: {cache: false}]

  normalise:
    cmd: python -m stages.normalise
    deps: [data/splits,
           stages/normalise.py, stages/stage.py, longtail/core, longtail/text]
    outs: [data/normalised]

  vocabulary:
    cmd: python -m stages.vocabulary
    deps: [data/normalised,
           stages/vocabulary.py, stages/stage.py, longtail/core, longtail/text, longtail/datasets,
           longtail/models, longtail/evaluation, longtail/reports]
    outs:
      - data/uniqueness
      - data/unique_words.json
      - plots/uniqueness.csv: {cache: false}
      - plots/uniqueness.png: {cache: false}
      - metrics/vocabulary.json: {cache: false}

  pool:
    cmd: python -m stages.pool
    params: [seed, pool, hydrate]
    deps: [data/splits, data/raw/pool, data/inputs/pool, metrics/hydrate.json,
           data/inputs/archives, data/inputs/mirrored_archives, data/inputs/withdrawals,
           stages/pool.py, stages/stage.py, longtail/core, longtail/text, longtail/datasets]
    outs: [data/pool, metrics/pool.json: {cache: false}]

  traffic:
    cmd: python -m stages.traffic
    params: [seed, train.threshold]
    deps: [data/pool,
           stages/traffic.py, stages/stage.py, longtail/core, longtail/text, longtail/datasets]
    outs: [data/traffic.json]

  # All of `model` counts here, so that `dvc status` and `longtail compare` see any change to it.
  embed:
    cmd: python -m stages.embed
    params: [seed, embed, model, student.arch, student.settings, train.start_from, train.teacher]
    deps: [data/normalised, data/pool, data/inputs/start, data/inputs/vectors,
           data/inputs/vectors.hub,
           stages/embed.py, stages/stage.py, longtail/core, longtail/text, longtail/datasets,
           longtail/models, longtail/training]
    outs: [data/vectors]

  probes:
    cmd: python -m stages.probes
    params: [behaviour, data.language, evaluate.reference, fetch, hydrate.archives]
    deps: [data/splits, data/pool, data/inputs/reference, data/inputs/start, data/inputs/transfer,
           data/inputs/archives, data/inputs/mirrored_archives, data/inputs/withdrawals,
           stages/probes.py, stages/stage.py, longtail/core, longtail/text, longtail/datasets,
           longtail/models, longtail/evaluation]
    outs: [data/probes.json]

  # Train each model's weights, then package them as a model folder. Later stages depend on a
  # folder's fingerprint, which covers all that decides its scores and leaves out its card.
  # Packaging scores the tests and probes for the card, and leaves the answers in data/probabilities.

  baseline:
    cmd: python -m stages.baseline
    params: [seed, model.linear, data.name, train.class_weights, train.soft_labels,
             train.long_posts, train.source_offsets, train.dressing, train.denials]
    deps: [data/normalised,
           stages/baseline.py, stages/stage.py, longtail/core, longtail/text, longtail/datasets,
           longtail/models, longtail/training]
    outs: [data/weights/baseline]

  package_baseline:
    cmd: python -m stages.package baseline
    params: [model.linear, train, data.name, data.language, data.sources, evaluate.prevalence,
             predict]
    deps: [data/weights/baseline, data/splits, data/probes.json, data/traffic.json,
           stages/package.py, stages/stage.py, longtail/core, longtail/text, longtail/datasets,
           longtail/models, longtail/training, longtail/evaluation, longtail/reports,
           longtail/packaging.py]
    outs: [models/baseline, data/fingerprints/baseline, data/probabilities/baseline]

  train:
    cmd: python -m stages.train
    params: [seed, model.arch, "model.${model.arch}", data.name, train.class_weights,
             train.soft_labels, train.long_posts, train.source_offsets, train.dressing,
             train.denials, train.dropout, train.head_learning_rate,
             train.start_from, train.epochs, train.batch_size, train.learning_rate,
             train.checks_per_epoch, train.patience, train.keep, train.device, train.devices,
             train.precision, train.teacher]
    deps: [data/normalised, data/vectors/teacher, data/inputs/teacher, data/inputs/teacher.hub,
           stages/train.py, stages/stage.py, longtail/core, longtail/text, longtail/datasets,
           longtail/models, longtail/training]
    outs: [data/weights/teacher]

  package_teacher:
    cmd: python -m stages.package teacher
    params: [model.arch, "model.${model.arch}", train, data.name, data.language, data.sources,
             evaluate.prevalence, predict]
    deps: [data/weights/teacher, data/splits, data/probes.json, data/traffic.json,
           data/inputs/teacher, data/inputs/teacher.hub,
           stages/package.py, stages/stage.py, longtail/core, longtail/text, longtail/datasets,
           longtail/models, longtail/training, longtail/evaluation, longtail/reports,
           longtail/packaging.py]
    outs: [models/teacher, data/fingerprints/teacher, data/probabilities/teacher]

  reseed:
    cmd: python -m stages.reseed
    params: [seed, seeds, model.arch, "model.${model.arch}", data.name, train.class_weights,
             train.soft_labels, train.long_posts, train.source_offsets, train.dressing,
             train.denials, train.dropout, train.head_learning_rate,
             train.start_from, train.epochs, train.batch_size, train.learning_rate,
             train.checks_per_epoch, train.patience, train.keep, train.device, train.devices,
             train.precision, train.teacher]
    deps: [data/normalised, data/vectors/teacher, data/inputs/teacher, data/inputs/teacher.hub,
           stages/reseed.py, stages/one_seed.py, stages/stage.py, longtail/core, longtail/text,
           longtail/datasets, longtail/models, longtail/training]
    outs: [data/weights/seeds]

  package_seeds:
    cmd: python -m stages.package_seeds
    params: [model.arch, "model.${model.arch}", train, data.name, data.language, data.sources,
             evaluate.prevalence, predict]
    deps: [data/weights/seeds, data/splits, data/traffic.json, data/inputs/teacher,
           data/inputs/teacher.hub,
           stages/package_seeds.py, stages/stage.py, longtail/core, longtail/text,
           longtail/datasets, longtail/models, longtail/training, longtail/evaluation,
           longtail/reports, longtail/packaging.py]
    outs: [models/seeds, data/fingerprints/seeds]

  pseudo_label:
    cmd: python -m stages.pseudo_label
    params: [pseudo_label, student.train, train.teacher]
    deps: [data/fingerprints/teacher, data/pool, data/normalised, data/inputs/engine,
           stages/pseudo_label.py, stages/stage.py, longtail/core, longtail/text,
           longtail/datasets, longtail/models, longtail/training, longtail/labeller]
    outs: [data/pseudo_labels, metrics/pseudo_label.json: {cache: false}]

  retrain:
    cmd: python -m stages.retrain
    params: [seed, model.arch, "model.${model.arch}", train, student, data.name]
    deps: [data/normalised, data/vectors/student, data/pseudo_labels, data/inputs/student,
           data/inputs/student.hub, data/inputs/student.json,
           stages/retrain.py, stages/stage.py, longtail/core, longtail/text, longtail/datasets,
           longtail/models, longtail/training]
    outs: [data/weights/student]

  package_student:
    cmd: python -m stages.package student
    params: [model.arch, "model.${model.arch}", train, student, pool.name, pool.path, data.name,
             data.language, data.sources, evaluate.prevalence, predict]
    deps: [data/weights/student, data/splits, data/probes.json, data/traffic.json,
           data/pseudo_labels, data/inputs/student, data/inputs/student.hub,
           data/inputs/student.json,
           stages/package.py, stages/stage.py, longtail/core, longtail/text, longtail/datasets,
           longtail/models, longtail/training, longtail/evaluation, longtail/reports,
           longtail/packaging.py]
    outs: [models/student, data/fingerprints/student, data/probabilities/student]

  # Evaluate the models.

  predict:
    cmd: python -m stages.predict
    params: [predict, evaluate.reference]
    deps: [data/fingerprints/baseline, data/fingerprints/teacher, data/fingerprints/student,
           data/fingerprints/seeds, data/probabilities/baseline, data/probabilities/teacher,
           data/probabilities/student, data/splits, data/inputs/reference,
           stages/predict.py, stages/stage.py, longtail/core, longtail/text, longtail/datasets,
           longtail/models, longtail/evaluation]
    outs: [data/predictions]

  behaviour:
    cmd: python -m stages.behaviour
    params: [predict, evaluate.reference]
    deps: [data/fingerprints/baseline, data/fingerprints/teacher, data/fingerprints/student,
           data/probabilities/baseline, data/probabilities/teacher, data/probabilities/student,
           data/probes.json, data/inputs/reference,
           stages/behaviour.py, stages/stage.py, longtail/core, longtail/text, longtail/datasets,
           longtail/models, longtail/evaluation]
    outs: [metrics/behaviour_details.json: {cache: false}, metrics/behaviour.json: {cache: false}]

  evaluate:
    cmd: python -m stages.evaluate
    params: [evaluate.prevalence]
    deps: [data/predictions, data/splits, data/uniqueness, data/pool, data/pseudo_labels,
           models/baseline/training.json, models/teacher/training.json, models/student,
           stages/evaluate.py, stages/stage.py, longtail/core, longtail/text, longtail/datasets,
           longtail/models, longtail/evaluation]
    outs:
      - data/mistakes.json
      - metrics/scores.json: {cache: false}
      - metrics/long_tail.json: {cache: false}
      - metrics/training.json: {cache: false}
      - metrics/solid_agreement.json: {cache: false}
      - metrics/details.json: {cache: false}
      - metrics/intervals.json: {cache: false}
      - metrics/probabilities.csv: {cache: false}
      - plots/confusion.csv: {cache: false}
      - plots/precision_recall.csv: {cache: false}
      - plots/recall_by_uniqueness.csv: {cache: false}
      - plots/reliability.csv: {cache: false}
      - plots/training.csv: {cache: false}
    metrics: [metrics/headlines.json: {cache: false}]  # all that DVC lists, so keep it short

  report:
    cmd: python -m stages.report
    deps: [data/mistakes.json, metrics/scores.json, metrics/details.json, metrics/intervals.json,
           metrics/long_tail.json, metrics/behaviour_details.json, metrics/training.json,
           metrics/hydrate.json, metrics/split.json, metrics/pool.json,
           metrics/solid_agreement.json, plots/confusion.csv, plots/precision_recall.csv,
           plots/recall_by_uniqueness.csv, plots/reliability.csv, plots/training.csv,
           stages/report.py, stages/stage.py, longtail/core, longtail/text, longtail/datasets,
           longtail/models, longtail/evaluation, longtail/reports]
    outs:
      - report.html
      - metrics/report.md: {cache: false}
      - plots/summary.png: {cache: false}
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
