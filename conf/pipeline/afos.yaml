# @package _global_
# People in video, with the shipped AFOS model. The default.
defaults:
  - override /detector: afos
