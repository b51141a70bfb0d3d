# SORT's filter: it follows centres closely, and changes speeds and sizes slowly.
defaults:
  - kalman_bytetrack

centre_noise: 0.11
speed_noise: 0.33
start_speed: 60
size_noise: 0.04
growth_noise: 0.01
start_growth: 2
detection_noise: 0.02
