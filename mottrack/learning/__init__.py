"""What plugins built on torch share: devices, checkpoints, datasets and the training loop.

The rest of the core never imports this package at start-up, so a motion-only run never loads torch.
"""
