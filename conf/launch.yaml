# What Hydra's launchers see of a job: its place in a list of commands.
defaults:
  - _self_
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

job: 0

hydra:
  output_subdir: null
  job: { name: mottrack, chdir: false }
