# @package _global_
# AFOS as published, at 864x480. Needs detector.weights=FILE.
defaults:
  - override /detector: afos_paper_864
  - override /propagator: kalman_bytetrack
  - override /associator: hierarchical

camera_motion: false
