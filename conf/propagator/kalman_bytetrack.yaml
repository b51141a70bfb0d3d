# The noises of ByteTrack's and JDE's filter, converted from frames to seconds at 30 fps.
defaults:
  - kalman

centre_noise: 0.27
speed_noise: 1.03
start_speed: 1.9
size_noise: 0.27
growth_noise: 1.03
start_growth: 1.9
detection_noise: 0.05
low_score_noise: 0
settling: 0
size_adaptation: 0
crowd_drift: 0
