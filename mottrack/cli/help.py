"""The text of `--help`. Showing it imports nothing slow."""

from mottrack.config.registry import COMPONENT_KINDS, options

COMMANDS = {
    "track": """Track objects in a video, an image folder, a dataset, a camera or a stream.

  mottrack track walk.mp4
  mottrack track 0 show=true                                 a webcam; q ends it
  mottrack track rtsp://cam1/live rtsp://cam2/live duration=3600
  mottrack track source=clips/ output=results render=false
  mottrack track source=MOT17/train pipeline=motion detections=det.txt
  mottrack track fish.mp4 pipeline=siammt seeds=select      or seeds=FILE, seeds=gt
  mottrack track walk.mp4 pipeline=hybrid detect_every=5
  mottrack track walk.mp4 associator=hierarchical associator.life.max_lost=2
  mottrack track cars.mp4 detector=hub 'classes=[car]'      downloads a Hugging Face model
  mottrack track MOT17/train --multirun associator=motion,bytetrack hydra/launcher=joblib
  mottrack track config=runs/walk/walk.yaml          run a saved config again

Writes NAME.txt (MOTChallenge rows), NAME.mp4 and NAME.yaml, and prints scores if there is ground truth.

  output=DIR        default: a new folder under runs/; overwrite=true replaces earlier results
  detections=FILE   stored detections, or a file name under each sequence's det/
  jsonl=true        write NAME.jsonl too, with times and class names
  device=auto       or cpu, cuda, cuda:N
  fps=25            for sources with no timing of their own (default 30)
  --cfg             print every setting in force, and stop""",
    "compare": """Run several trackers on a labelled dataset, and write a report with intervals, speeds and failures.

  mottrack compare data=MOT17/train 'pipelines=[motion,bytetrack,ocsort]' output=runs/duel
  mottrack compare data=MOT17/train 'pipelines=[motion,motion associator.life.max_lost=1,their/results]'
  mottrack compare data=MOT17/train 'pipelines=[motion,sort]' detections=yolox.txt hydra/launcher=joblib

An entry is a preset, with any overrides after spaces, or a folder of NAME.txt results. name=TEXT in it sets its label.
The first is the baseline. Pipeline settings apply to all. Without a detector, a pipeline reads det/det.txt.

  output=DIR          gets report.html, report.md and report.csv; the same command resumes there
  sequences=[a,b]     only these
  rules=auto          as for eval""",
    "tune": """Search a pipeline's settings on labelled data, check the gain on held-out sequences, and write a preset.

  mottrack tune data=MOT17/train pipeline=motion output=presets/mine.yaml
  mottrack tune data=MOT17/train pipeline=bytetrack 'associator.high_score=interval(0.3,0.8)' trials=30

Settings given as interval(low,high), range(from,to) or a,b,c are searched; without any, the fractional settings of
the associator and the propagator are. Any other setting of track is held fixed.

  output=FILE.yaml    or a folder for tuned.yaml; default: a new one under runs/
  holdout=[a,b]       default: every third sequence
  trials=150  metric=HOTA  seed=0  rules=auto""",
    "demo": """Draw a scene of moving objects, track it, score the result and write the video.

  mottrack demo
  mottrack demo objects=60 seconds=10 output=runs/crowd""",
    "eval": """Score results against ground truth: HOTA, CLEAR and the identity metrics.

  mottrack eval gt=MOT17/train results=runs/train
  mottrack eval gt.txt result.txt json=scores.json csv=scores.csv

  protocol=mot        or otb (success and precision), or vot (for runs with seeds=restart)
  rules=auto          or MOT15, MOT16, MOT17, MOT20, per-class
  scorer=motmetrics   count CLEAR and the identity metrics as that library does
  overwrite=true      replace the json= or csv= file""",
    "refine": """Join broken tracks and fill short gaps in any tracker's results, offline.

  mottrack refine runs/walk/walk.txt fps=25
  mottrack refine results=runs/train data=MOT17/train output=refined

  output=DIR     default: a new folder under runs/; overwrite=true replaces earlier results
  data=DATASET   gives each sequence's frame rate and, with ground truth, the scores before and after
  fps=30  max_gap=1.0  max_join=2.0   (seconds)""",
    "train": """Train a model. The same command continues a run that was stopped.

  mottrack train data=[coco/train.json,MOT17/train] val=coco/val.json output=runs/mine
  mottrack train data=my.json model.weights=shipped schedule.epochs=10 output=runs/tuned
  mottrack train data=camera.mp4 teacher=hub output=runs/camera      adapt to a camera, with no labels
  mottrack train model=afos_paper data=[caltech.train,prw.train] workers=8 output=runs/paper
  mottrack train model=siammt data=[GOT-10k/train,coco/train.json] output=runs/follower

Reads COCO JSON, JDE-style lists, and MOTChallenge, GOT-10k and ILSVRC-VID folders. Writes DIR/weights.safetensors.
Training from ImageNet downloads the backbone's weights, unless model.pretrained=false.

  --cfg   print every setting in force, and stop""",
    "export": """Write a pipeline's networks as ONNX.

  mottrack export output=afos.onnx 'frame_size=[1920,1080]'
  mottrack export detector.weights=runs/mine/weights.safetensors output=mine.onnx
  mottrack export pipeline=siammt

AFOS goes from BGR bytes of frame_size (default: its input_size) to boxes, scores and embeddings.
SiamMT's file is its backbone. output= is a file or a folder; overwrite=true replaces.""",
    "plugins": """List the presets and the installed components.

  mottrack plugins
  mottrack track associator=ocsort --cfg      shows a component's settings""",
    "new-plugin": """Write an installable package with a working component, a preset and a test.

  mottrack new-plugin name=nearest output=mottrack-nearest
  mottrack new-plugin name=blobs kind=detector

  kind=associator     or detector, embedder, propagator
  output=DIR          the package's folder; default: mottrack-NAME""",
}
_GROUPS = {"track": ("pipeline", *COMPONENT_KINDS), "compare": ("pipeline",), "train": ("model",)}


def help_text(command: str | None) -> str:
    if command is None:
        summaries = "\n".join(f"  {name:<12}{text.splitlines()[0]}" for name, text in COMMANDS.items())
        return (
            f"Usage: mottrack COMMAND [key=value ...]\n\n{summaries}\n{_choices('track')}\n\n"
            "For example: mottrack track walk.mp4\nMore: mottrack COMMAND --help"
        )
    return COMMANDS[command] + (f"\n{_choices(command)}" if command in _GROUPS else "")


def _choices(command: str) -> str:
    return "".join(f"\n  {group}={'|'.join(options(group))}" for group in _GROUPS[command])
