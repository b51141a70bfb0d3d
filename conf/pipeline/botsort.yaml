# @package _global_
# Your own detections, with BoT-SORT; add camera_motion=true where there are pixels.
defaults:
  - override /propagator: kalman_bytetrack
  - override /associator: botsort
