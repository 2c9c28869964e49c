# Each stage lists the code that it imports.
# An architecture's own files are the exception. `configure` puts their fingerprint, with the
# settings in use, into data/recipes, so a model is retrained only when its own recipe changes.
# data/inputs links to the files of yours that params.yaml names, so that DVC sees them change.

stages:
  configure:
    cmd: python -m stages.configure
    params:
      - params.yaml:
    deps:
      - stages/configure.py
      - stages/stage.py
      - longtail/__init__.py
      - longtail/analysis/metrics.py
      - longtail/analysis/settings.py
      - longtail/architectures.py
      - longtail/behaviour/settings.py
      - longtail/corpora/catalogue.py
      - longtail/corpora/credit.py
      - longtail/corpora/data_settings.py
      - longtail/corpora/downloads.py
      - longtail/corpora/files.tsv
      - longtail/corpora/hydration/answers.py
      - longtail/corpora/hydration/settings.py
      - longtail/corpora/hydration/store.py
      - longtail/corpora/pool_settings.py
      - longtail/corpora/split_settings.py
      - longtail/corpora/tables
      - longtail/hardware.py
      - longtail/hub.py
      - longtail/labelling/settings.py
      - longtail/nets
      - longtail/runtime
      - longtail/scoring/folder.py
      - longtail/scoring/linear.py
      - longtail/scoring/long_posts.py
      - longtail/scoring/ngrams.py
      - longtail/scoring/scorer.py
      - longtail/scoring/settings.py
      - longtail/scoring/svm.py
      - longtail/scoring/svm_features.py
      - longtail/shards.py
      - longtail/text/markup.py
      - longtail/text/normalising
      - longtail/text/vector_sources.py
      - longtail/text/vector_table.py
      - longtail/text/words.py
      - longtail/training/estimators.py
      - longtail/training/examples.py
      - longtail/training/linear.py
      - longtail/training/recipes.py
      - longtail/training/settings.py
      - longtail/training/svm.py
    outs:
      - data/recipes
      - data/inputs: {cache: false}

  fetch:
    cmd: python -m stages.fetch
    params: [data.name, fetch, pool.name, pool.path]
    deps:
      - data/inputs/checked
      - data/sample
      - stages/fetch.py
      - stages/stage.py
      - longtail/__init__.py
      - longtail/corpora/catalogue.py
      - longtail/corpora/data_settings.py
      - longtail/corpora/downloads.py
      - longtail/corpora/files.tsv
      - longtail/corpora/pool_settings.py
      - longtail/corpora/tables
      - longtail/runtime
    outs:
      - data/raw

  hydrate:
    cmd: python -m stages.hydrate
    params: [data, hydrate]
    deps:
      - data/raw/gold
      - data/inputs/training
      - data/inputs/test
      - data/inputs/archives
      - data/inputs/mirrored_archives
      - data/inputs/withdrawals
      - stages/hydrate.py
      - stages/stage.py
      - longtail/__init__.py
      - longtail/corpora/catalogue.py
      - longtail/corpora/classes.py
      - longtail/corpora/data_settings.py
      - longtail/corpora/decay.py
      - longtail/corpora/downloads.py
      - longtail/corpora/gold.py
      - longtail/corpora/hydration
      - longtail/corpora/listings.py
      - longtail/corpora/repeats.py
      - longtail/corpora/splits.py
      - longtail/corpora/tables
      - longtail/runtime
      - longtail/text/markup.py
    outs:
      - data/hydrated
    metrics:
      - metrics/hydrate.json: {cache: false}

  split:
    cmd: python -m stages.split
    params: [split]
    deps:
      - data/hydrated
      - stages/split.py
      - stages/stage.py
      - longtail/__init__.py
      - longtail/corpora/catalogue.py
      - longtail/corpora/dates.py
      - longtail/corpora/near_duplicates.py
      - longtail/corpora/sides.py
      - longtail/corpora/split_settings.py
      - longtail/corpora/splits.py
      - longtail/corpora/splitting.py
      - longtail/corpora/tables
      - longtail/runtime
      - longtail/text/markup.py
    outs:
      - data/splits
    metrics:
      - metrics/split.json: {cache: false}

  normalise:
    cmd: python -m stages.normalise
    deps:
      - data/splits
      - stages/normalise.py
      - stages/stage.py
      - longtail/__init__.py
      - longtail/corpora/splits.py
      - longtail/runtime
      - longtail/text/markup.py
      - longtail/text/normalising
    outs:
      - data/normalised

  vocabulary:
    cmd: python -m stages.vocabulary
    deps:
      - data/normalised
      - stages/stage.py
      - stages/vocabulary.py
      - longtail/__init__.py
      - longtail/analysis/uniqueness.py
      - longtail/corpora/splits.py
      - longtail/reporting/style.py
      - longtail/reporting/uniqueness.py
      - longtail/runtime
      - longtail/text/words.py
    outs:
      - data/uniqueness
      - data/unique_words.json
      - plots/uniqueness.csv: {cache: false}
      - plots/uniqueness.png: {cache: false}
    metrics:
      - metrics/vocabulary.json: {cache: false}

  pool:
    cmd: python -m stages.pool
    params: [seed, pool, hydrate]
    deps:
      - data/splits
      - data/raw/pool
      - data/inputs/pool
      - data/inputs/archives
      - data/inputs/mirrored_archives
      - data/inputs/withdrawals
      - metrics/hydrate.json
      - stages/pool.py
      - stages/stage.py
      - longtail/__init__.py
      - longtail/corpora/catalogue.py
      - longtail/corpora/downloads.py
      - longtail/corpora/hydration
      - longtail/corpora/near_duplicates.py
      - longtail/corpora/pool.py
      - longtail/corpora/pool_settings.py
      - longtail/corpora/pool_sources.py
      - longtail/corpora/splits.py
      - longtail/corpora/tables
      - longtail/runtime
      - longtail/shards.py
      - longtail/text/markup.py
    outs:
      - data/pool
    metrics:
      - metrics/pool.json: {cache: false}

  embed:
    cmd: python -m stages.embed
    params: [seed]
    deps:
      - data/recipes/vectors.json
      - data/inputs/vectors
      - data/normalised
      - data/pool
      - stages/embed.py
      - stages/stage.py
      - longtail/__init__.py
      - longtail/corpora/splits.py
      - longtail/hub.py
      - longtail/runtime
      - longtail/shards.py
      - longtail/text/markup.py
      - longtail/text/normalising
      - longtail/text/vector_files.py
      - longtail/text/vector_sources.py
      - longtail/text/vector_table.py
      - longtail/text/vectors.py
      - longtail/text/words.py
    outs:
      - data/vectors

  bias_probes:
    cmd: python -m stages.bias_probes
    params: [behaviour, fetch, hydrate.archives]
    deps:
      - data/splits
      - stages/bias_probes.py
      - stages/stage.py
      - longtail/__init__.py
      - longtail/analysis/intervals.py
      - longtail/analysis/metrics.py
      - longtail/behaviour/biases.py
      - longtail/behaviour/dialect.py
      - longtail/behaviour/evasion.py
      - longtail/behaviour/probe.py
      - longtail/behaviour/probe_sets.py
      - longtail/behaviour/settings.py
      - longtail/behaviour/transfer.py
      - longtail/corpora/catalogue.py
      - longtail/corpora/classes.py
      - longtail/corpora/data_settings.py
      - longtail/corpora/decay.py
      - longtail/corpora/downloads.py
      - longtail/corpora/files.tsv
      - longtail/corpora/gold.py
      - longtail/corpora/hydration/answers.py
      - longtail/corpora/hydration/api.py
      - longtail/corpora/hydration/archives.py
      - longtail/corpora/hydration/buying.py
      - longtail/corpora/hydration/hydrate.py
      - longtail/corpora/hydration/replies.py
      - longtail/corpora/hydration/results.py
      - longtail/corpora/hydration/settings.py
      - longtail/corpora/hydration/store.py
      - longtail/corpora/listings.py
      - longtail/corpora/near_duplicates.py
      - longtail/corpora/repeats.py
      - longtail/corpora/splits.py
      - longtail/corpora/tables
      - longtail/runtime
      - longtail/text/markup.py
      - longtail/text/words.py
    outs:
      - data/bias_probes.json

  baseline:
    cmd: python -m stages.baseline
    deps:
      - data/bias_probes.json
      - data/recipes/baseline.json
      - data/normalised
      - stages/baseline.py
      - stages/stage.py
      - longtail/__init__.py
      - longtail/analysis/bootstrap.py
      - longtail/analysis/intervals.py
      - longtail/analysis/metrics.py
      - longtail/architectures.py
      - longtail/behaviour/biases.py
      - longtail/behaviour/dialect.py
      - longtail/behaviour/probe.py
      - longtail/cards/measuring.py
      - longtail/cards/writing.py
      - longtail/corpora/near_duplicates.py
      - longtail/corpora/seen_hashes.py
      - longtail/corpora/splits.py
      - longtail/hardware.py
      - longtail/nets/parts/encoded.py
      - longtail/nets/parts/network.py
      - longtail/reporting/markdown.py
      - longtail/runtime
      - longtail/scoring/folder.py
      - longtail/scoring/long_posts.py
      - longtail/scoring/model.py
      - longtail/scoring/network.py
      - longtail/scoring/scorer.py
      - longtail/shards.py
      - longtail/text/markup.py
      - longtail/text/normalising
      - longtail/text/vector_table.py
      - longtail/text/words.py
      - longtail/training/blocks.py
      - longtail/training/calibrating.py
      - longtail/training/data.py
      - longtail/training/examples.py
      - longtail/training/fit.py
      - longtail/training/launchers.py
      - longtail/training/module.py
      - longtail/training/network.py
      - longtail/training/saving.py
      - longtail/training/schedule.py
      - longtail/training/settings.py
    outs:
      - models/baseline

  train:
    cmd: python -m stages.train
    deps:
      - data/bias_probes.json
      - data/recipes/teacher.json
      - data/inputs/teacher
      - data/normalised
      - data/vectors/teacher
      - stages/stage.py
      - stages/train.py
      - longtail/__init__.py
      - longtail/analysis/bootstrap.py
      - longtail/analysis/intervals.py
      - longtail/analysis/metrics.py
      - longtail/architectures.py
      - longtail/behaviour/biases.py
      - longtail/behaviour/dialect.py
      - longtail/behaviour/probe.py
      - longtail/cards/measuring.py
      - longtail/cards/writing.py
      - longtail/corpora/near_duplicates.py
      - longtail/corpora/seen_hashes.py
      - longtail/corpora/splits.py
      - longtail/hardware.py
      - longtail/nets/parts/encoded.py
      - longtail/nets/parts/network.py
      - longtail/reporting/markdown.py
      - longtail/runtime
      - longtail/scoring/folder.py
      - longtail/scoring/long_posts.py
      - longtail/scoring/model.py
      - longtail/scoring/network.py
      - longtail/scoring/scorer.py
      - longtail/shards.py
      - longtail/text/markup.py
      - longtail/text/normalising
      - longtail/text/vector_table.py
      - longtail/text/words.py
      - longtail/training/blocks.py
      - longtail/training/calibrating.py
      - longtail/training/data.py
      - longtail/training/examples.py
      - longtail/training/fit.py
      - longtail/training/launchers.py
      - longtail/training/module.py
      - longtail/training/network.py
      - longtail/training/saving.py
      - longtail/training/schedule.py
      - longtail/training/settings.py
    outs:
      - models/teacher

  reseed:
    cmd: python -m stages.reseed
    params: [seeds]
    deps:
      - data/recipes/teacher.json
      - data/inputs/teacher
      - data/normalised
      - data/vectors/teacher
      - stages/one_seed.py
      - stages/reseed.py
      - stages/stage.py
      - longtail/__init__.py
      - longtail/analysis/bootstrap.py
      - longtail/analysis/intervals.py
      - longtail/analysis/metrics.py
      - longtail/architectures.py
      - longtail/behaviour/biases.py
      - longtail/behaviour/dialect.py
      - longtail/behaviour/probe.py
      - longtail/cards/measuring.py
      - longtail/cards/writing.py
      - longtail/corpora/near_duplicates.py
      - longtail/corpora/seen_hashes.py
      - longtail/corpora/splits.py
      - longtail/hardware.py
      - longtail/nets/parts/encoded.py
      - longtail/nets/parts/network.py
      - longtail/reporting/markdown.py
      - longtail/runtime
      - longtail/scoring/folder.py
      - longtail/scoring/long_posts.py
      - longtail/scoring/model.py
      - longtail/scoring/network.py
      - longtail/scoring/scorer.py
      - longtail/shards.py
      - longtail/text/markup.py
      - longtail/text/normalising
      - longtail/text/vector_table.py
      - longtail/text/words.py
      - longtail/training/blocks.py
      - longtail/training/calibrating.py
      - longtail/training/data.py
      - longtail/training/examples.py
      - longtail/training/fit.py
      - longtail/training/launchers.py
      - longtail/training/module.py
      - longtail/training/network.py
      - longtail/training/saving.py
      - longtail/training/schedule.py
      - longtail/training/settings.py
    outs:
      - models/seeds

  pseudo_label:
    cmd: python -m stages.pseudo_label
    params: [pseudo_label]
    deps:
      - data/recipes/teacher.json
      - models/teacher
      - data/pool
      - stages/pseudo_label.py
      - stages/stage.py
      - longtail/__init__.py
      - longtail/analysis/intervals.py
      - longtail/architectures.py
      - longtail/hardware.py
      - longtail/hub.py
      - longtail/labelling
      - longtail/nets/parts/encoded.py
      - longtail/nets/parts/first_token.py
      - longtail/nets/parts/network.py
      - longtail/runtime
      - longtail/scoring/folder.py
      - longtail/scoring/long_posts.py
      - longtail/scoring/model.py
      - longtail/scoring/network.py
      - longtail/scoring/onnx_graphs.py
      - longtail/scoring/predictions.py
      - longtail/scoring/scorer.py
      - longtail/scoring/settings.py
      - longtail/shards.py
      - longtail/text/markup.py
      - longtail/text/normalising
      - longtail/text/vector_table.py
    outs:
      - data/pseudo_labels
    metrics:
      - metrics/pseudo_label.json: {cache: false}

  retrain:
    cmd: python -m stages.retrain
    deps:
      - data/bias_probes.json
      - data/recipes/student.json
      - data/inputs/student
      - data/normalised
      - data/vectors/student
      - data/pseudo_labels
      - stages/retrain.py
      - stages/stage.py
      - longtail/__init__.py
      - longtail/analysis/bootstrap.py
      - longtail/analysis/intervals.py
      - longtail/analysis/metrics.py
      - longtail/architectures.py
      - longtail/behaviour/biases.py
      - longtail/behaviour/dialect.py
      - longtail/behaviour/probe.py
      - longtail/cards/measuring.py
      - longtail/cards/writing.py
      - longtail/corpora/near_duplicates.py
      - longtail/corpora/seen_hashes.py
      - longtail/corpora/splits.py
      - longtail/hardware.py
      - longtail/nets/parts/encoded.py
      - longtail/nets/parts/network.py
      - longtail/reporting/markdown.py
      - longtail/runtime
      - longtail/scoring/folder.py
      - longtail/scoring/long_posts.py
      - longtail/scoring/model.py
      - longtail/scoring/network.py
      - longtail/scoring/scorer.py
      - longtail/shards.py
      - longtail/text/markup.py
      - longtail/text/normalising
      - longtail/text/vector_table.py
      - longtail/text/words.py
      - longtail/training/blocks.py
      - longtail/training/calibrating.py
      - longtail/training/data.py
      - longtail/training/examples.py
      - longtail/training/fit.py
      - longtail/training/launchers.py
      - longtail/training/module.py
      - longtail/training/network.py
      - longtail/training/saving.py
      - longtail/training/schedule.py
      - longtail/training/settings.py
    outs:
      - models/student

  predict:
    cmd: python -m stages.predict
    params: [predict, evaluate.reference]
    deps:
      - data/recipes
      - data/splits
      - models/baseline
      - models/teacher
      - models/student
      - models/seeds
      - data/inputs/reference
      - stages/predict.py
      - stages/stage.py
      - longtail/__init__.py
      - longtail/analysis/reference.py
      - longtail/analysis/settings.py
      - longtail/architectures.py
      - longtail/corpora/near_duplicates.py
      - longtail/corpora/seen_hashes.py
      - longtail/corpora/splits.py
      - longtail/hardware.py
      - longtail/runtime
      - longtail/scoring/folder.py
      - longtail/scoring/long_posts.py
      - longtail/scoring/model.py
      - longtail/scoring/predictions.py
      - longtail/scoring/scorer.py
      - longtail/scoring/settings.py
      - longtail/text/markup.py
      - longtail/text/normalising
    outs:
      - data/predictions

  probes:
    cmd: python -m stages.probes
    params: [behaviour, evaluate.reference, fetch, hydrate.archives]
    deps:
      - data/inputs/reference
      - data/splits
      - data/pool
      - stages/probes.py
      - stages/stage.py
      - longtail/__init__.py
      - longtail/analysis/settings.py
      - longtail/behaviour/dialect.py
      - longtail/behaviour/evasion.py
      - longtail/behaviour/probe.py
      - longtail/behaviour/probe_sets.py
      - longtail/behaviour/settings.py
      - longtail/behaviour/transfer.py
      - longtail/corpora/catalogue.py
      - longtail/corpora/classes.py
      - longtail/corpora/data_settings.py
      - longtail/corpora/decay.py
      - longtail/corpora/downloads.py
      - longtail/corpora/files.tsv
      - longtail/corpora/gold.py
      - longtail/corpora/hydration
      - longtail/corpora/listings.py
      - longtail/corpora/near_duplicates.py
      - longtail/corpora/repeats.py
      - longtail/corpora/seen_hashes.py
      - longtail/corpora/splits.py
      - longtail/corpora/tables
      - longtail/runtime
      - longtail/shards.py
      - longtail/text/markup.py
      - longtail/text/words.py
    outs:
      - data/probes.json

  behaviour:
    cmd: python -m stages.behaviour
    params: [predict, evaluate.reference]
    deps:
      - data/inputs/reference
      - data/recipes
      - data/probes.json
      - models/baseline
      - models/teacher
      - models/student
      - stages/behaviour.py
      - stages/stage.py
      - longtail/__init__.py
      - longtail/analysis/bootstrap.py
      - longtail/analysis/calibration.py
      - longtail/analysis/evaluation.py
      - longtail/analysis/intervals.py
      - longtail/analysis/metrics.py
      - longtail/analysis/settings.py
      - longtail/analysis/uncertainty.py
      - longtail/analysis/uniqueness.py
      - longtail/analysis/verdicts.py
      - longtail/architectures.py
      - longtail/behaviour/biases.py
      - longtail/behaviour/dialect.py
      - longtail/behaviour/evasion.py
      - longtail/behaviour/findings.py
      - longtail/behaviour/probe.py
      - longtail/hardware.py
      - longtail/runtime
      - longtail/scoring/folder.py
      - longtail/scoring/long_posts.py
      - longtail/scoring/model.py
      - longtail/scoring/scorer.py
      - longtail/scoring/settings.py
      - longtail/text/markup.py
      - longtail/text/normalising
      - longtail/text/words.py
    outs:
      - metrics/behaviour_details.json: {cache: false}
    metrics:
      - metrics/behaviour.json: {cache: false}

  evaluate:
    cmd: python -m stages.evaluate
    params: [evaluate.prevalence]
    deps:
      - data/splits
      - data/uniqueness
      - data/predictions
      - models/baseline/training.json
      - models/teacher/training.json
      - models/student
      - data/pool
      - data/pseudo_labels
      - stages/evaluate.py
      - stages/stage.py
      - longtail/__init__.py
      - longtail/analysis/agreement.py
      - longtail/analysis/bootstrap.py
      - longtail/analysis/calibration.py
      - longtail/analysis/evaluation.py
      - longtail/analysis/metrics.py
      - longtail/analysis/mistakes.py
      - longtail/analysis/results.py
      - longtail/analysis/settings.py
      - longtail/analysis/uncertainty.py
      - longtail/analysis/uniqueness.py
      - longtail/analysis/verdicts.py
      - longtail/architectures.py
      - longtail/corpora/splits.py
      - longtail/runtime
      - longtail/scoring/folder.py
      - longtail/shards.py
      - longtail/text/markup.py
      - longtail/text/normalising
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
    deps:
      - data/mistakes.json
      - metrics/scores.json
      - metrics/details.json
      - metrics/intervals.json
      - metrics/long_tail.json
      - metrics/behaviour_details.json
      - metrics/training.json
      - metrics/hydrate.json
      - metrics/split.json
      - metrics/pool.json
      - metrics/solid_agreement.json
      - plots/confusion.csv
      - plots/precision_recall.csv
      - plots/recall_by_uniqueness.csv
      - plots/reliability.csv
      - plots/training.csv
      - stages/report.py
      - stages/stage.py
      - longtail/__init__.py
      - longtail/analysis/bootstrap.py
      - longtail/analysis/intervals.py
      - longtail/analysis/metrics.py
      - longtail/corpora/tables
      - longtail/reporting/audit.py
      - longtail/reporting/behaviour.py
      - longtail/reporting/document.py
      - longtail/reporting/markdown.py
      - longtail/reporting/page.py
      - longtail/reporting/pictures.py
      - longtail/reporting/style.py
      - longtail/reporting/summary.py
      - longtail/reporting/tables.py
      - longtail/reporting/templates/report.css
      - longtail/runtime
      - longtail/text/markup.py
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
      template: longtail/reporting/templates/confusion.json
      x: predicted
      y: {plots/confusion.csv: actual}
  - precision_recall:
      title: Precision against recall
      template: longtail/reporting/templates/curves.json
      x: recall
      y: {plots/precision_recall.csv: precision}
  - validation_macro_f1:
      title: Validation macro F1
      template: longtail/reporting/templates/curves.json
      x: epoch
      y: {plots/training.csv: validation_macro_f1}
  - training_loss:
      title: Training loss
      template: longtail/reporting/templates/curves.json
      x: epoch
      y: {plots/training.csv: training_loss}
  - uniqueness:
      title: Share of each class in each uniqueness bin
      template: longtail/reporting/templates/curves.json
      x: bin
      y: {plots/uniqueness.csv: share}
  - recall_by_uniqueness:
      title: Recall by uniqueness bin
      template: longtail/reporting/templates/curves.json
      x: bin
      y: {plots/recall_by_uniqueness.csv: recall}
  - reliability:
      title: Share that is hateful at each probability
      template: longtail/reporting/templates/curves.json
      x: probability
      y: {plots/reliability.csv: hateful_share}
  - plots/reliability.png
  - plots/hatecheck.png
  - plots/uniqueness.png
  - plots/recall_by_uniqueness.png
  - plots/confusion.png
  - plots/precision_recall.png
  - plots/training.png
