# The default associator, with a life cycle that waits ten seconds for a lost seed.
defaults:
  - motion

life:
  max_lost: 10
  end_outside: true
