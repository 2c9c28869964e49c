# The settings of Zhang and Luo (2019) themselves. To use them, supply the two files under
# embed.sources, and copy this file over the params.yaml beside it. See docs/studies.md.

study:
  sets: [wz, wz_pj, wz_s_amt, wz_s_exp, wz_s_gb, dt]
  architectures: [svm, cnn, hybrid_cnn, cnn_gru, cnn_scnn]
  vectors: [google_news, glove, twitter]  # each replaces model.<arch>.vectors in turn
  folds: 5
  corpus: tweeteval  # all that word2vec and fasttext sources see; or a file or folder of tweets
  profile: long_tail  # of the vectors, and so of every model that reads them
  checks:  # each is held against the first of `vectors`; no architectures leaves it out
    vectors:  # another source; the matrix has three already
      set: wz_s_amt
      architectures: []
      vectors: glove
    order:  # words in alphabetical order
      set: wz
      architectures: [cnn_gru, cnn_scnn]
    authors:  # no author in both the training and the test part of a fold
      set: wz
      architectures: [svm, cnn_gru]

seed: 0

data:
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
  seed: 0  # of the folds too
  validation: 0.1  # of the training folds; the keys below it are not used
  test: 0.1
  draw_test: false
  by_author: false
  validation_from: null
  test_from: null
  day_first: null

pool:
  name: none
  path: null
  limit: null
  shard_size: 10000
  text_column: null
  id_column: null
  format: auto
  encoding: utf-8
  sheet: null

embed:
  sources:  # every one is built
    google_news: {kind: download, name: word2vec-google-news-300}
    glove: {kind: file, path: ../vectors/glove.txt}  # 300-d GloVe
    twitter: {kind: file, path: ../vectors/twitter.bin}  # the Twitter vectors that it calls Set1

model:
  cnn:
    vectors: google_news
    profile: long_tail
    drop_stop_words: true
    word_order: written
    max_tokens: 100
    windows: [2, 3, 4]
    filters: 100
    pool_size: 4
    second_pool_size: 1
    dropout: 0.2
    epochs: 10
    student_epochs: 4
    batch_size: 100
    learning_rate: 1.0e-3
    weight_decay: 0.0
    warmup: null
  cnn_gru:
    vectors: google_news
    profile: long_tail
    drop_stop_words: true
    word_order: written
    max_tokens: 100
    windows: [2, 3, 4]
    filters: 100
    pool_size: 4
    second_pool_size: 1
    dropout: 0.2
    hidden_width: 100
    epochs: 10
    student_epochs: 4
    batch_size: 100
    learning_rate: 1.0e-3
    weight_decay: 0.0
    warmup: null
  cnn_scnn:
    vectors: google_news
    profile: long_tail
    drop_stop_words: true
    word_order: written
    max_tokens: 100
    windows: [2, 3, 4]
    filters: 100
    pool_size: 4
    second_pool_size: 1
    dropout: 0.2
    skips: [[1, 3], [1, 4], [2, 4]]
    epochs: 10
    student_epochs: 4
    batch_size: 100
    learning_rate: 1.0e-3
    weight_decay: 0.0
    warmup: null
  hybrid_cnn:
    vectors: google_news
    profile: long_tail
    drop_stop_words: true
    word_order: written
    max_tokens: 100
    windows: [1, 2, 3]
    character_windows: []  # the authors' code runs the word half alone
    max_characters: 280
    filters: 50
    dropout: 0.5
    epochs: 10
    student_epochs: 4
    batch_size: 100
    learning_rate: 1.0e-3
    weight_decay: 0.0
    warmup: null
  svm:
    profile: long_tail
    drop_stop_words: true
    word_ngrams: [1, 3]
    tag_ngrams: [1, 3]  # of parts of speech
    min_count: 5
    max_word_ngrams: 10000  # the commonest
    max_tag_ngrams: 5000
    selection_c: null  # C of an L1 model that picks the features first; null keeps them all
    c: 0.01
    class_weights: balanced  # null is train.class_weights

train:
  epochs: null
  batch_size: null
  learning_rate: null
  class_weights: none
  checks_per_epoch: 1
  patience: null
  keep: last
  calibrate: false
  threshold: even
  device: auto
  devices: 1
  precision: auto
  long_posts: truncate
  source_offsets: false  # each cell trains on one set
  dressing: 0.0
  denials: false
  dropout:
  head_learning_rate:
  flag_rate: 0.01
  precision_at_prevalence: 0.5
  start_from: null
  teacher: null
  soft_labels: false
