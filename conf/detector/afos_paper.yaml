# AFOS with the paper's input size and ENMS thresholds, from your own checkpoint.
defaults:
  - afos

weights: null
input_size: [1088, 608]
nms:
  min_score: 0.4
  iou: 0.5
  similarity: 0.2
  certain_iou: 1.0
  vote: false
