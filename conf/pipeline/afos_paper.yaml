# @package _global_
# AFOS as published, at 1088x608. Needs detector.weights=FILE.
defaults:
  - override /detector: afos_paper
  - override /propagator: kalman_bytetrack
  - override /associator: hierarchical

camera_motion: false
