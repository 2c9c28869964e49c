# What `python -m benchmarks.screen` compares. docs/results.md has the outcome.
params: params.yaml
seeds: [0, 1, 2]
changes: {pool.limit: 10000}  # for every variant

variants:
  minilm: {disguises: true}
  bert_base:
    seeds: [0]
    changes:
      model.bert.checkpoint: google-bert/bert-base-uncased
      model.bert.frozen_layers: 6
      model.bert.learning_rate: 5.0e-5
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
  disguised_training: {disguises: true, changes: {train.disguised_share: 0.25}}
  adapted: {adapt: 40000}
  averaged_weights: {average: weights, of: minilm}
  averaged_models: {average: models, of: minilm}
  soft_labels: {teacher: minilm}
  hard_labels: {teacher: minilm, changes: {student.labels: hard}}
  balanced_pool: {teacher: minilm, changes: {student.balance: true}}
  gold_last: {start: soft_labels, changes: {model.bert.epochs: 1, model.bert.learning_rate: 3.0e-5}}
  distilled: {teacher: bert_base}
