defaults:
  - mottrack_track_schema
  - _self_
  - detector: none
  - embedder: none
  - propagator: kalman
  - associator: motion
  - pipeline: afos

source: null # a video, an image folder, a sequence folder, a folder of those, a camera's index, a stream's URL, or a [list]
sequences: [] # of those in the source, only the ones with these names
seeds: null # boxes to follow: a file or folder of MOTChallenge rows, gt, restart (gt by the VOT protocol) or select
classes: [] # track only these, by name or number
output: null # the folder for results; by default a new one under runs/
overwrite: false # replace results of the same name
render: true # write NAME.mp4 too
jsonl: false # write NAME.jsonl too: a line per frame, with times and class names
show: false # show the tracks in a window; q closes it
duration: null # end a camera or a stream after this many seconds
reconnect: 60.0 # for how many seconds a lost camera or stream is tried again; inf never gives up
device: auto # auto, cpu, cuda or cuda:N
precision: auto # auto, fp32, fp16 or bf16
runtime: auto # auto, torch or openvino; auto is OpenVINO on a CPU
fps: null # overrides the source's own timing; 30 for a source that has none
detect_every: 1 # run the detector on every n-th frame
camera_motion: null # move the tracks with the camera; null: only where a detector looks at the pixels anyway
score_range: null # [low,high]: the detector's scores that stand for 0 and 1
