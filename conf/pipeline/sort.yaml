# @package _global_
# Your own detections, with SORT.
defaults:
  - override /propagator: kalman_sort
  - override /associator: sort
