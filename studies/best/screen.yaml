# What `python -m benchmarks.screen` compares. docs/results.md has the outcome.
params: params.yaml  # the root one
seeds: [0, 1, 2]
changes: {pool.limit: 10000, model.bert.profile: light}  # for every variant

variants:
  minilm: {disguises: true}
  bert_base:
    seeds: [0]
    changes:
      model.bert.checkpoint: google-bert/bert-base-uncased
      model.bert.frozen_layers: 6
      model.bert.learning_rate: 5.0e-5
  bert_base_whole:
    seeds: [0]
    changes:
      model.bert.checkpoint: google-bert/bert-base-uncased
      model.bert.profile: robust
      model.bert.frozen_layers: null
      model.bert.learning_rate: 3.0e-5
  roberta_base:
    seeds: [0]
    changes:
      model.bert.checkpoint: FacebookAI/roberta-base
      model.bert.frozen_layers: 6
      model.bert.learning_rate: 5.0e-5
  modernbert_base:
    seeds: [0]
    changes:
      model.bert.checkpoint: answerdotai/ModernBERT-base
      model.bert.frozen_layers: 11
      model.bert.learning_rate: 5.0e-5
  robust_profile: {disguises: true, changes: {model.bert.profile: robust}}
  soft_labels: {teacher: minilm}
  hard_labels: {teacher: minilm, changes: {student.labels: hard}}
  distilled: {teacher: bert_base}
