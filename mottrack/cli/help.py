"""The text of `--help`. Showing it imports nothing slow."""

from mottrack.config.registry import COMPONENT_KINDS, options

COMMANDS = {
    "track": """Track objects in a video, an image folder, a sequence folder, or a folder of those.

  mottrack track walk.mp4
  mottrack track source=clips/ output=results render=false
  mottrack track source=MOT17/train pipeline=motion detections=det.txt
  mottrack track fish.mp4 pipeline=siammt seeds=select      or seeds=FILE, seeds=gt
  mottrack track walk.mp4 pipeline=hybrid detect_every=5
  mottrack track walk.mp4 associator=hierarchical associator.life.max_lost=2
  mottrack track config=runs/walk/walk.yaml          run a saved config again

Writes NAME.txt (MOTChallenge rows), NAME.mp4 and NAME.yaml, and prints scores if there is ground truth.

  output=DIR        default: a new folder under runs/; overwrite=true replaces earlier results
  detections=FILE   stored detections, or a file name under each sequence's det/
  device=auto       or cpu, cuda, cuda:N
  fps=25            for sources with no timing of their own (default 30)
  --cfg             print every setting in force, and stop""",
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
  mottrack train model=afos_paper data=[caltech.train,prw.train] workers=8 output=runs/paper
  mottrack train model=siammt data=[GOT-10k/train,coco/train.json] output=runs/follower

Reads COCO JSON, JDE-style lists, and MOTChallenge, GOT-10k and ILSVRC-VID folders. Writes DIR/weights.safetensors.
Training from ImageNet downloads the backbone's weights, unless model.pretrained=false.

  --cfg   print every setting in force, and stop""",
    "plugins": """List the presets and the installed components.

  mottrack plugins
  mottrack track associator=ocsort --cfg      shows a component's settings""",
}
_GROUPS = {"track": ("pipeline", *COMPONENT_KINDS), "train": ("model",)}


def help_text(command: str | None) -> str:
    if command is None:
        summaries = "\n".join(f"  {name:<9}{text.splitlines()[0]}" for name, text in COMMANDS.items())
        return (
            f"Usage: mottrack COMMAND [key=value ...]\n\n{summaries}\n\n"
            "For example: mottrack track walk.mp4\nMore: mottrack COMMAND --help"
        )
    choices = "".join(f"\n  {group}={'|'.join(options(group))}" for group in _GROUPS.get(command, ()))
    return COMMANDS[command] + (choices and f"\n{choices}")
