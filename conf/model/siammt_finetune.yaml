# @package _global_
# The paper's fine-tuning of a SiamFC checkpoint, with three layers frozen. Needs model.weights=FILE.
defaults:
  - siammt_paper@_here_

model:
  frozen_layers: 3

schedule:
  learning_rate: 0.00001
  geometric_decay: 0.01
