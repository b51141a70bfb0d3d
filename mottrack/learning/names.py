"""The values of `device` and `precision`, checked without loading torch."""

import re

from mottrack.errors import require


def check_device(name: str) -> None:
    require(re.fullmatch(r"auto|cpu|cuda(:\d+)?", name), f"device must be auto, cpu, cuda or cuda:N, not {name!r}.")


def check_precision(name: str) -> None:
    require(name in ("auto", "fp32", "fp16", "bf16"), f"precision must be auto, fp32, fp16 or bf16, not {name!r}.")
