# @package _global_
# Your own detections, with the most accurate associator.
defaults:
  - override /associator: motion
