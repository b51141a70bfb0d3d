"""Detectors and embedders from a model hub or a local folder."""

import os

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # the hub's client reads this when it is imported
