# SiamMT for the few frames between detections, over which a box's size hardly changes.
defaults:
  - siammt

refine_size: 0.1
scale_rate: 0.1
