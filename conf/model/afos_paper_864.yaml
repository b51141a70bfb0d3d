# @package _global_
# The same at 864x480.
defaults:
  - afos_paper@_here_

model:
  augment: { size: [864, 480] }
  input_size: [864, 480]
