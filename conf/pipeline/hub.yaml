# @package _global_
# Any class, with a detection model from Hugging Face. It downloads detector.model.
defaults:
  - override /detector: hub
