# The recipe of Suryawanshi et al. (2020). docs/studies.md explains the study, and the root
# params.yaml every key outside `study`.

study:
  candidates: [cnn_bilstm, dme, cdme, bert]  # the best on validation becomes the teacher
  corpus: tweeteval  # all that word2vec and fasttext sources see; or a file or folder of tweets
  profile: offenseval  # of the vectors, and so of every model that reads them

seed: 0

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
  language: en
  training_only_path: null
  split_column: null
  own_split: false
  cutoff: null
  join_labels: any
  file_per_annotator: false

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
  draw_test: true  # the paper tests its four models on a tenth of OLID's training file
  by_author: false
  validation_from: null
  test_from: null
  day_first: null

pool:
  name: solid
  path: ../shared/datasets/solid  # a sample; name your copy of SOLID here
  limit: null
  shard_size: 10000
  text_column: null
  id_column: null
  format: auto
  encoding: utf-8
  sheet: null

embed:
  common_words: 40000
  sources:  # every one is built
    bert_table:  # in the place of GloVe Twitter, {kind: download, name: glove-twitter-50}
      kind: transformer
      checkpoint: google-bert/bert-base-uncased@86b5e0934494bd15c9632b12f734a8a67f723594
      width: 50
    # On so small a corpus, 20 epochs suit dme better than 5: see docs/studies.md.
    word2vec: {kind: word2vec, width: 300, window: 5, min_count: 2, epochs: 20}
    fasttext: {kind: fasttext, width: 300, window: 5, min_count: 2, epochs: 20}

model:
  cnn_bilstm:
    vectors: bert_table
    profile: offenseval
    drop_stop_words: false
    word_order: written
    max_tokens: 64
    window: 3
    filters: 128
    pool_size: 2
    hidden_width: 64
    dropout: 0.2
    epochs: 20
    student_epochs: 2
    batch_size: 100
    learning_rate: 1.0e-3
    weight_decay: 0.0
    warmup: null
  dme:
    vectors: [word2vec, fasttext]
    profile: offenseval
    drop_stop_words: false
    word_order: written
    max_tokens: 64
    projection_width: 256
    hidden_width: 128
    dropout: 0.2
    epochs: 20
    student_epochs: 2
    batch_size: 100
    learning_rate: 1.0e-3
    weight_decay: 0.0
    warmup: null
  cdme:
    vectors: [word2vec, fasttext]
    profile: offenseval
    drop_stop_words: false
    word_order: written
    max_tokens: 64
    projection_width: 256
    hidden_width: 128
    dropout: 0.2
    context_width: 2
    epochs: 20
    student_epochs: 2
    batch_size: 100
    learning_rate: 1.0e-3
    weight_decay: 0.0
    warmup: null
  bert:
    checkpoint: google-bert/bert-base-uncased@86b5e0934494bd15c9632b12f734a8a67f723594
    profile: offenseval
    max_tokens: 128
    frozen_layers: 8  # halves the time on a CPU; null trains them all, as the paper does
    epochs: 2  # the paper has 20, at a rate of 1.0e-3
    student_epochs: 1  # on the sample, as many steps as the teacher's; the paper has 2
    batch_size: 32
    learning_rate: 1.0e-4  # with no layer frozen, use 3.0e-5
    weight_decay: 0.01
    warmup: 0.1

train:
  epochs: null
  batch_size: null
  learning_rate: null
  class_weights: balanced
  checks_per_epoch: 1
  patience: 4
  keep: best
  calibrate: false
  threshold: even
  device: auto
  devices: auto
  precision: auto
  long_posts: truncate
  source_offsets: true
  dressing: 0.0
  denials: false
  dropout:
  head_learning_rate:
  flag_rate: 0.01
  precision_at_prevalence: 0.5
  start_from: null
  teacher: null
  soft_labels: false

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
  arch: null  # null is the teacher's
  settings: {}
  epochs: null
  min_confidence: 0.0
  labels: hard
  gold_share: 0.0  # each gold row comes once an epoch
  train: true

predict:
  device: auto
  precision: fp32
