"""The largest inputs that mottrack takes. Past them it refuses at once, and not once memory has run out."""

from mottrack.errors import LimitError

MAX_SIDE, MAX_PIXELS = 16_384, 80_000_000  # of a frame
MAX_DETECTIONS = 20_000  # per frame
MAX_PAIRS = 4_000_000  # of boxes that overlap, per frame
MAX_FRAME = 10**9
MAX_ID = 2**53  # beyond it, doubles can't tell neighbouring integers apart

TOO_MANY_PAIRS = f"The boxes of one frame overlap in over {MAX_PAIRS:,} pairs, which is the limit. Was NMS left out?"


def check_frame_size(width: int, height: int, whose: object) -> None:
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        limits = f"{MAX_SIDE:,} pixels a side and {MAX_PIXELS:,} in all"
        raise LimitError(f"{whose} is {width} x {height}, but the limit for a frame is {limits}.")
