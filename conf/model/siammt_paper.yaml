# @package _global_
# SiamMT as published: AlexNet from scratch, SGD for 100 epochs of 65,000 pairs.
defaults:
  - siammt@model

model:
  network: { backbone: alexnet, context: 0.5, refiner: false }
  pairs:
    exemplar_pixels: 160
    search_pixels: 304
    object_pixels: [48, 80]
    negatives: 0.15
    relatives: 0
    tumble: 0
    stretch: 0
    new_background: 0
    clutter: 0
  pairs_per_epoch: 65000
  radius: 2
  ranking: 0
  backbone_rate: 1

schedule:
  epochs: 100
  batch_size: 8
  optimizer: sgd
  learning_rate: 0.0001
  geometric_decay: 0.001
  weight_decay: 0.0001
  warmup_steps: 0
  averaging: 0
  validate_every: 1
