defaults:
  - mottrack_train_schema
  - _self_
  - model: afos

data: [] # COCO JSON files, MOTChallenge folders and JDE-style lists, in any mix
val: [] # the same, held out for validation
teacher: null # a pipeline, such as hub, that labels the videos in data; the shipped model is then adapted to them
teacher_fps: 5.0 # about this many frames of each second are labelled
output: null # the folder for the run; an unfinished run there is continued
device: auto # auto, cpu, cuda or cuda:N
precision: auto # auto, fp32, fp16 or bf16; below fp32 it is mixed
workers: 0 # processes that prepare batches; a GPU needs several
compile: false # torch.compile: about a fifth faster on a CPU, where it needs a C++ compiler
