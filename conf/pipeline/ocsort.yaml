# @package _global_
# Your own detections, with OC-SORT.
defaults:
  - override /propagator: kalman_ocsort
  - override /associator: ocsort
