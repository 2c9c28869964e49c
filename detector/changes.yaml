# What `make detector` changes in params.yaml. docs/detector.md gives the reasons.
data.name: combined
data.sources.measuring.limit: 8000
data.sources.edos.limit: 4000
data.sources.waseem.limit: 4000
model.bert.checkpoint: intfloat/e5-small-v2@ffb93f3bd4047442299a41ebb6fa998a38507c52
model.bert.frozen_layers: 6
model.bert.epochs: 2
train.checks_per_epoch: 1
train.keep: last
train.dressing: 0.3
train.threshold: flag_rate
train.flag_rate: 0.02
student.train: false
predict.precision: auto
