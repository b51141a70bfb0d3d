# @package _global_
# Your own detections, with ByteTrack.
defaults:
  - override /propagator: kalman_bytetrack
  - override /associator: bytetrack
