# @package _global_
# Any detector on every detect_every-th frame, and SiamMT in between.
defaults:
  - override /detector: afos
  - override /propagator: siammt_hybrid
  - override /associator: motion_eager

detect_every: 5
