# Every setting of the pipeline. Try one with `dvc exp run -S key=value`. No value means null.

data:
  # A public set, such as olid, davidson or dynahate (docs/data-sets.md has all); sample; custom
  # for your own files; or combined for several sources.
  name: olid
  path:  # for custom: a file, a folder or a list of them, in which a later one's label wins
  test_path:  # likewise, your own test set; a public set can be tested on it too
  training_only_path:  # likewise, rows that must never be validated or tested on
  language: en  # of the posts, as an ISO 639 code or a list of them; most tests need English
  label_map: {}  # merges or renames labels, as in {racism: hate, sexism: hate}; null leaves one out
  hate_classes:  # null is the set's own, or those whose names tell
  keep_both: false  # keep the few tweets that Waseem's sets call both racist and sexist
  own_split: true  # use the train, dev and test that a column or the files' names state
  text_column:  # these are needed only if the names are unusual; data.text is a nested field
  id_column:
  label_column:  # or a list of columns
  author_column:
  date_column:
  split_column:
  join_labels: any  # several labels become 1 if any is; or votes; or separate, to predict each
  cutoff: 0.5  # if the labels are scores from 0 to 1, the lowest in class 1; null keeps them apart
  file_per_annotator: false  # whether each file's label for a post is a vote
  format: auto  # csv (any separator), jsonl, parquet, excel or lines
  encoding: utf-8
  sheet:
  # For combined, whose labels are hate, threat, sexism, insult, profanity and offensive. limit caps
  # a source's training rows, use: test keeps it out of training, and null drops it. A source with a
  # path is a file of yours. docs/data-sets.md lists the other keys.
  sources:
    dynahate: {use: train, limit: null}
    measuring: {use: train, limit: null}
    hatemoji: {use: train, limit: null}
    edos: {use: train, limit: null}
    olid: {use: train, limit: null}
    davidson: {use: train, limit: null}
    jigsaw: {use: train, limit: null}
    toxic_spans: {use: train, limit: null}
    ghc: {use: train, limit: null}
    cad: {use: train, limit: null}
    hatexplain: {use: train, limit: null}
    identity_remarks: {use: train, limit: null}
    waseem: {use: test, limit: null}
    fox_news: {use: test, limit: null}
    surge: {use: test, limit: null}
    moderation: {use: test, limit: null}

model:
  # bert, linear, cnn, cnn_gru, cnn_scnn, hybrid_cnn, cnn_bilstm, dme, cdme or svm
  arch: bert
  bert:
    # A Hugging Face encoder's folder or name. A name without @revision follows its main branch.
    checkpoint: 
      sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41
    profile: plain  # plain, robust, light, long_tail, offenseval or raw
    max_tokens: 128  # a longer post is cut into windows
    frozen_layers: 2  # the lowest layers and the embeddings stay fixed; null trains them all
    epochs: 2
    student_epochs: 1
    batch_size: 32  # for each device
    learning_rate: 1.0e-4  # suits MiniLM; BERT-base wants about 3.0e-5
    weight_decay: 0.01
    warmup: 0.1  # the share of steps over which the rate rises before falling; null for constant
  linear:  # also the baseline
    profile: light
    word_ngrams:
    - 1
    - 2
    character_ngrams:
    - 2
    - 5
    min_count: 2  # tweets that an n-gram must occur in
    c: 1.0  # the inverse of the regularisation's strength
  cnn:
    vectors: bert_table  # a name under embed.sources
    profile: long_tail
    drop_stop_words: false  # and everything but letters
    word_order: written  # or alphabetical
    max_tokens: 100
    # The kernel sizes of its convolutions, in words.
    windows:
    - 2
    - 3
    - 4
    filters: 100
    pool_size: 4
    second_pool_size: 1  # a max-pool after the branches are joined; 1 is none
    dropout: 0.2
    epochs: 8
    student_epochs: 4
    batch_size: 100
    learning_rate: 1.0e-3
    weight_decay: 0.0
    warmup:
  cnn_gru:
    vectors: bert_table
    profile: long_tail
    drop_stop_words: false
    word_order: written
    max_tokens: 100
    windows:
    - 2
    - 3
    - 4
    filters: 100
    pool_size: 4
    second_pool_size: 1
    dropout: 0.2
    hidden_width: 100
    epochs: 8
    student_epochs: 4
    batch_size: 100
    learning_rate: 1.0e-3
    weight_decay: 0.0
    warmup:
  cnn_scnn:
    vectors: bert_table
    profile: long_tail
    drop_stop_words: false
    word_order: written
    max_tokens: 100
    windows:
    - 2
    - 3
    - 4
    filters: 100
    pool_size: 4
    second_pool_size: 1
    dropout: 0.2
    # Pairs of a gap and a size. These give OXO, OXOO, OOXO and OXXO.
    skips:
    - - 1
      - 3
    - - 1
      - 4
    - - 2
      - 4
    epochs: 8
    student_epochs: 4
    batch_size: 100
    learning_rate: 1.0e-3
    weight_decay: 0.0
    warmup:
  hybrid_cnn:
    vectors: bert_table
    profile: long_tail
    drop_stop_words: false
    word_order: written
    max_tokens: 100
    windows:
    - 1
    - 2
    - 3
    max_characters: 280
    # With [], only the half that reads words is left.
    character_windows:
    - 3
    - 4
    - 5
    filters: 50
    dropout: 0.5
    epochs: 8
    student_epochs: 4
    batch_size: 100
    learning_rate: 1.0e-3
    weight_decay: 0.0
    warmup:
  cnn_bilstm:
    vectors: bert_table
    profile: offenseval
    drop_stop_words: false
    word_order: written
    max_tokens: 64
    window: 3
    filters: 128
    pool_size: 2
    hidden_width: 64  # in each direction
    dropout: 0.2
    epochs: 8
    student_epochs: 4
    batch_size: 100
    learning_rate: 1.0e-3
    weight_decay: 0.0
    warmup:
  dme:
    # Two or more names under embed.sources.
    vectors:
    - word2vec
    - fasttext
    profile: offenseval
    drop_stop_words: false
    word_order: written
    max_tokens: 64
    projection_width: 256
    hidden_width: 128
    dropout: 0.2
    epochs: 8
    student_epochs: 4
    batch_size: 100
    learning_rate: 1.0e-3
    weight_decay: 0.0
    warmup:
  cdme:
    vectors:
    - word2vec
    - fasttext
    profile: offenseval
    drop_stop_words: false
    word_order: written
    max_tokens: 64
    projection_width: 256
    hidden_width: 128
    dropout: 0.2
    context_width: 2  # of the BiLSTM that the weights read, in each direction
    epochs: 8
    student_epochs: 4
    batch_size: 100
    learning_rate: 1.0e-3
    weight_decay: 0.0
    warmup:
  svm:
    profile: long_tail
    drop_stop_words: false
    word_ngrams:
    - 1
    - 3
    min_count: 5
    # Of parts of speech.
    tag_ngrams:
    - 1
    - 3
    max_word_ngrams: 10000  # the commonest
    max_tag_ngrams: 5000
    selection_c:  # C of an L1 model that picks the features first; null keeps them all
    c: 0.01
    class_weights: balanced  # null is train.class_weights

seed: 0  # for training, trained vectors and the pool's sample
seeds: []  # the teacher is also trained with each of these, and comparisons then allow for their luck

train:  # for teacher and student alike
  start_from:  # a model of the same architecture, whose weights the teacher begins with
  teacher:  # a finished model, such as unitary/toxic-bert, to be the teacher with no training
  epochs:  # these four replace the architecture's own; the student block can replace them
  batch_size:
  learning_rate:
  dropout:  # 0 suits a single epoch
  head_learning_rate:  # for a network's last layer alone; a higher one helps with rare labels
  class_weights: balanced  # balanced (inverse to frequency), sqrt (its root) or none
  soft_labels: false  # train on the vote shares or scores in your files, and not on the majority
  checks_per_epoch: 2  # validations, each with a checkpoint to resume from
  patience: 2  # epochs without a better validation macro F1 before stopping; null never stops
  keep: best  # the weights of the best check, or of the last
  long_posts: windows  # a long post trains on its most hateful window, as it is scored; or truncate
  source_offsets: true  # for combined: training allows for each source's share of yeses
  dressing: 0.0  # the share of training posts that get parts, such as hashtags, of harmless ones
  denials: false  # also train on simple hateful claims with a "not" put in, as posts without hate
  calibrate: true  # fit the probabilities to the validation set; the baseline's too
  # The hateful classes' threshold, chosen on validation: for the best macro_f1 or hate_f1, or for a
  # precision such as 0.9. even is a threshold of 0.5. For real traffic, where hate is rare, set
  # it to flag_rate or precision_at_prevalence.
  threshold: macro_f1
  flag_rate: 0.01  # the share of the pool to flag
  precision_at_prevalence: 0.5  # the precision to reach if hate is as rare as evaluate.prevalence
  device: auto  # cpu, cuda or cuda:N
  devices: auto  # processes under DDP; auto is every GPU, or one on a CPU
  precision: auto  # fp32, bf16 or fp16; auto is the device's fastest

student:
  train: true  # false trains no student, even with a pool
  arch:  # null is the teacher's
  settings: {}  # its own values for its block under model, as in {checkpoint: a/smaller-encoder}
  epochs:  # passes over the pseudo-labels; null is train.epochs, or else its student_epochs
  min_confidence: 0.0  # rows whose label the teacher gives a lower probability are left out
  labels: soft  # soft (the teacher's probabilities) or hard
  gold_share: 0.5  # gold rows repeat to fill this share of an epoch, and each comes at least once

pool:
  # public, tweeteval, sample, solid, custom or none (no student). auto is custom if a path is set,
  # sample for the sample set, tweeteval for combined, and otherwise public.
  name: auto
  path:  # for solid and custom: a file, zip or folder of tweets or of their IDs
  limit: auto  # the size of a uniform sample; null for all. auto is 20,000 of a public pool
  shard_size: 10000
  text_column:  # these five as under data
  id_column:
  format: auto
  encoding: utf-8
  sheet:

split:
  seed: 0  # apart from the main seed, so that runs with other seeds share their test set
  validation: 0.1
  test: 0.1  # drawn where the set has no official test
  draw_test: false  # draw one anyway; it replaces the official test that has the set's name
  by_author: false  # keep each author's tweets in one split
  validation_from:  # a date such as "2024-01-31", from which tweets go to this split
  test_from:
  day_first:  # whether 01/02/2024 is in February; null stops at such a date

evaluate:
  prevalence: 0.01  # precision is also given as it would be at this share of hate
  reference:  # an older model, or a classifier on the Hub, to score on today's test sets too

behaviour:
  hatecheck: true
  dialect: true
  dialect_tweets: 400  # the most harmless tweets of each dialect from each set
  evasion: true
  evasion_tweets: 300  # the most hateful test tweets to disguise
  dressing: true  # do mentions, hashtags, slang or emoji round a post change its label?
  dressing_posts: 300  # the most hateful posts to dress, and as many others
  everyday: true  # how many ordinary tweets are flagged?
  everyday_tweets: 5000
  # Other data sets, each with the classes that a model should flag; null leaves one out. For your
  # own files, use the keys under data, as in forum: {path: forum.csv, hate_classes: [hate]}.
  transfer:
    davidson:
    - hate
    - offensive
    olid:
    - OFF
  transfer_tweets: 1500  # the most from each

predict:
  device: auto
  precision: fp32

pseudo_label:
  # exact is the teacher as trained. int8 is a bert teacher quantised for the CPU. cascade lets
  # quicker models, taught by the teacher, label the easy tweets. auto picks the quickest.
  engine: exact
  agreement: 0.99  # for int8 and cascade: the share of labels to keep the same as exact's
  class_agreement: 0.95  # the same, within each of the teacher's classes
  check_sample: auto  # tweets held out to measure that; auto is 5% of the pool, 2,000 to 20,000
  fit_sample: auto  # how much the cascade learns; auto is a sixth of the pool, 2,000 to 100,000
  # The cascade's middle model, or null.
  small_encoder: 
    sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41
  executor: local  # or ray
  address: local  # Ray's: local starts one here, auto joins this machine's cluster, or HOST:PORT
  workers: auto  # one for each GPU or group of cores
  device: auto
  precision: auto

hydrate:
  # Files or folders of tweets with IDs. Each mirror's archives/ is read too.
  archives: []
  max_posts: 0  # the most IDs to ask the X API for in a run, at up to $0.005 each
  min_coverage: 0.5  # stop if a smaller share of any class has text
  field_names: tweet  # or post, the newer spelling in the X API's specification

embed:
  common_words: 40000  # kept besides the training set's words, for tweets yet to come
  sources:  # only those that the chosen architectures name are built
    bert_table:  # the mean of a word's pieces in a transformer's input table
      kind: transformer
      checkpoint: 
        google-bert/bert-base-uncased@86b5e0934494bd15c9632b12f734a8a67f723594
      width: 300
    word2vec:  # trained on the pool and the training text
      kind: word2vec
      width: 300
      window: 5
      min_count: 2
      epochs: 10
    fasttext:
      kind: fasttext
      width: 300
      window: 5
      min_count: 2
      epochs: 10
    download:  # any name in gensim's downloader
      kind: download
      name: glove-twitter-50
    file:  # word2vec text or binary, GloVe text, or fastText
      kind: file
      path:

fetch:
  # Folders searched before downloading. LONGTAIL_MIRROR, if set, takes their place.
  mirrors:
  - ../shared/datasets
