# @package _global_
# SiamMT as published. Needs propagator.weights=FILE: your own AlexNet, or a SiamFC checkpoint.
defaults:
  - override /propagator: siammt_paper
  - override /associator: motion_patient
