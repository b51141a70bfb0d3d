# @package _global_
# AFOS as published: Darknet-53, 512-d embeddings, 1088x608, SGD for 60 epochs.
defaults:
  - afos@model

model:
  network: { backbone: darknet53, channels: 256, embedding_size: 512, embedding_layers: 3, shared_heads: false }
  targets: { ranges: [[0, 160], [64, 320], [256, 608]], centerness: 0.8 }
  loss: { beta: 1.0, quality: false, embedding_share: 1.0 }
  augment:
    size: [1088, 608]
    scale: [0.5, 1.2]
    target_size: []
    rotation: 5
    stretch: 0
    colour: 0.5
    mosaic: 0
    occlusions: 0
    degrade: 0
  frozen_stride: 0
  frozen_depthwise: false
  backbone_rate: 1.0
  frame_step: 1
  input_size: [1088, 608]
  max_image_side: 1920
  calibrate: false

schedule:
  epochs: 60
  batch_size: 16
  optimizer: sgd
  learning_rate: 0.01
  weight_decay: 0.0001
  warmup_steps: 1000
  milestones: [30, 50]
  averaging: 0
