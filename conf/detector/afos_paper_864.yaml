# The same at the paper's smaller input size.
defaults:
  - afos_paper

input_size: [864, 480]
