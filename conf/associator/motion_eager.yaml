# The default associator for a detector that runs seldom: a good detection is reported at once.
defaults:
  - motion

life:
  confirm_score: 0.7
