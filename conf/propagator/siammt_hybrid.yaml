# SiamMT for the few frames between detections: steadier, and it leaves to the detector what is lost.
defaults:
  - siammt

scale_penalty: 0.9745
refine_size: 0.1
erratic_above: 0
speed_rate: 0.04
centre_penalty: 1.8
sure_above: 0.8
cover_weight: 1.5
lose_below: 0
find_above: 0
max_overlap: 1
