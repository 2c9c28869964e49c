# The blocks after `study` are the base variant's. The root params.yaml explains those after `method`.

study:
  left_out: [waseem, davidson]
  seeds: [0]
  variants:  # each is a set of changes, by dotted key; in a key, * stands for every block
    base: {}
    no_offsets: {train.source_offsets: false}
    split: {train.shared_classes: split}
    dressed: {train.dressing: 0.3}
    every_layer: {model.bert.frozen_layers: 0, model.bert.learning_rate: 2.0e-4}
    unweighted: {train.class_weights: none}
    linear: {model.arch: linear}
    adapted:
      method.adaptation: {learning_rate: 1.0e-4, batch_size: 64, mask_rate: 0.15, head_only: 0.2}
    student: {student.train: true}  # of base
    oversampled:
      student.train: true
      method.oversampling: {share: 0.05, copies: 5}
    minilm_l12:
      model.bert.checkpoint: sentence-transformers/all-MiniLM-L12-v2
      model.bert.frozen_layers: 4
    e5_small:
      model.bert.checkpoint: intfloat/e5-small-v2@ffb93f3bd4047442299a41ebb6fa998a38507c52
      model.bert.frozen_layers: 4
    roberta_base:
      model.bert.checkpoint: FacebookAI/roberta-base
      model.bert.frozen_layers: 4
      model.bert.learning_rate: 3.0e-5
  strongest:  # the changes that give the base-size teacher and its student
    data.sources.dynahate.limit: 14000
    model.bert.checkpoint: intfloat/e5-base-v2@f52bf8ec8c7124536f0efb74aca902b2995e5bcd
    model.bert.frozen_layers: null
    model.bert.learning_rate: 5.0e-5
    train.dressing: 0.3
    train.threshold: flag_rate
    train.flag_rate: 0.02
    student.settings:
      checkpoint: sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41
      frozen_layers: 0
      learning_rate: 2.0e-4
  detoxify:
    checkpoint: unitary/toxic-bert@4d6c22e74ba2fdd26bc4f7238f50766b045a0d94
    # Test sets and behavioural tests. A set in left_out is split as it is when left out.
    sets: [waseem, moderation, hatecheck, olid, offenseval2020, davidson, everyday]

method:
  validation_rows: 600  # the most from each source, for checks, calibration and scores; null is all
  dressed_source: dynahate  # whose hateful validation posts are dressed when a set is left out
  dressed_posts: 200
  adaptation: null  # a pass of masked-language-model training on the pool, for the teacher
  oversampling: null  # the share of the pool that is likeliest to be hate, and its copies

seed: 0

data:
  name: combined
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
  sources:
    dynahate:
      allows: {hate: [hate], not_hate: [neither, offensive]}
      limit: 6000
      use: train
    measuring:
      allows: {hate: [hate], not_hate: [neither, offensive]}
      limit: 6000
      use: train
    hatemoji:
      allows: {hate: [hate], not_hate: [neither, offensive]}
      limit: 6000
      use: train
    edos:
      allows: {sexist: [offensive, hate], not_sexist: [neither, offensive]}
      limit: 6000
      use: train
    waseem:
      allows: {racism: [hate], sexism: [offensive, hate], neither: [neither, offensive]}
      limit: 6000
      use: train
      by_author: true
    olid:
      allows: {NOT: [neither], "OFF": [offensive], OFF/GRP: [offensive, hate]}
      limit: 6000
      use: train
    davidson:
      allows: {hate: [hate], offensive: [offensive], neither: [neither]}
      limit: 6000
      use: train
    moderation:
      allows: {hate: [hate], not_hate: [neither, offensive]}
      limit: null
      use: test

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
  limit: 20000
  shard_size: 10000
  text_column: null
  id_column: null
  format: auto
  encoding: utf-8
  sheet: null

model:
  arch: bert
  bert:
    checkpoint: sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41
    profile: plain
    max_tokens: 128
    frozen_layers: 2
    epochs: 1
    student_epochs: 1
    batch_size: 32
    learning_rate: 1.0e-4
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
  checks_per_epoch: 1
  patience: null
  keep: last
  long_posts: windows
  source_offsets: true
  shared_classes: whole
  dressing: 0.0
  calibrate: true
  threshold: macro_f1
  flag_rate: 0.01
  precision_at_prevalence: 0.5
  device: auto
  devices: auto
  precision: auto

pseudo_label:
  engine: exact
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
  train: false
  arch: null
  settings: {}
  epochs: null
  min_confidence: 0.0
  labels: soft
  gold_share: 0.5

predict:
  device: auto
  precision: auto

evaluate:
  prevalence: 0.01
  reference: null

behaviour:  # only the strongest recipe takes these tests
  hatecheck: true
  dialect: true
  dialect_tweets: 400
  evasion: false
  evasion_tweets: 300
  dressing: true
  dressing_posts: 300
  everyday: true
  everyday_tweets: 5000
  transfer: {}
  transfer_tweets: 1500
