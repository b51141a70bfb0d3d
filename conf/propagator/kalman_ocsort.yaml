# SORT's filter with OC-SORT's re-update across gaps. It reports the detections' own boxes.
defaults:
  - kalman_sort

replay_gaps: true
smooth_boxes: false
