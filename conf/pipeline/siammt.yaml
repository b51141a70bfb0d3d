# @package _global_
# Follows the boxes of seeds=FILE, seeds=gt or seeds=select, with no detector.
defaults:
  - override /propagator: siammt
  - override /associator: motion_patient
