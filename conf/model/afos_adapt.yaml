# @package _global_
# A short fine-tuning of the shipped AFOS on one camera's video. teacher= selects it.
defaults:
  - afos@model

model:
  weights: shipped
  frame_step: 1
  samples_per_epoch: 800
  augment: { colour: 0.25 }

schedule:
  epochs: 8
  learning_rate: 0.0005
  warmup_steps: 40
  averaging: 0.99
