# The recipe that screen.yaml chose. The root params.yaml explains every key.

seed: 0
seeds: []

data:
  name: olid
  keep_both: false
  label_map: {}
  hate_classes: null
  path: null
  test_path: null
  text_column: null
  id_column: null
  label_column: null
  author_column: null
  date_column: null
  format: auto
  encoding: utf-8
  sheet: null
  sources: {}

fetch:
  mirrors: [../shared/datasets]

hydrate:
  archives: []
  max_posts: 0
  min_coverage: 0.5
  field_names: tweet

split:
  seed: 0
  validation: 0.1
  test: 0.1
  draw_test: false
  by_author: false
  validation_from: null
  test_from: null
  day_first: null

pool:
  name: auto
  path: null
  limit: null
  shard_size: 10000
  text_column: null
  id_column: null
  format: auto
  encoding: utf-8
  sheet: null

embed:
  common_words: 40000
  sources: {}

model:
  arch: bert
  bert:
    checkpoint: google-bert/bert-base-uncased@86b5e0934494bd15c9632b12f734a8a67f723594
    profile: robust
    max_tokens: 128
    frozen_layers: null
    epochs: 2
    student_epochs: 1
    batch_size: 32
    learning_rate: 3.0e-5
    weight_decay: 0.01
    warmup: 0.1
  linear:
    profile: light
    word_ngrams: [1, 2]
    character_ngrams: [2, 5]
    min_count: 2
    c: 1.0

train:
  epochs: null
  batch_size: null
  learning_rate: null
  class_weights: balanced
  checks_per_epoch: 2
  patience: 2
  keep: best
  calibrate: true
  threshold: macro_f1
  device: auto
  devices: auto
  precision: auto
  long_posts: truncate
  source_offsets: true
  dressing: 0.0
  flag_rate: 0.01
  precision_at_prevalence: 0.5

pseudo_label:
  engine: int8
  agreement: 0.99
  class_agreement: 0.95
  check_sample: auto
  fit_sample: auto
  small_encoder: sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41
  executor: local
  address: local
  workers: auto
  device: auto
  precision: auto

student:
  arch: null
  settings:
    checkpoint: sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41
    frozen_layers: 2
    learning_rate: 1.0e-4
  epochs: null
  min_confidence: 0.0
  labels: soft
  gold_share: 0.14  # two passes over the gold rows, as the teacher has
  train: true

predict:
  device: auto
  precision: fp32

evaluate:
  prevalence: 0.01
  reference: null

behaviour:
  hatecheck: true
  dialect: true
  dialect_tweets: 400
  evasion: true
  evasion_tweets: 300
  transfer:
    davidson: [hate, offensive]
    olid: ["OFF"]
  transfer_tweets: 1500
  dressing: false
  dressing_posts: 300
  everyday: false
  everyday_tweets: 5000
