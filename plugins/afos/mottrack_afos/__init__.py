"""AFOS: one anchor-free network that detects and embeds people (Zhou et al., Anchor-Free One-Stage Online MOT)."""
