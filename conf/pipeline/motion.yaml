# @package _global_
# Your own detections, with the most accurate associator. The defaults of track.yaml are this preset.
defaults:
  - override /associator: motion
