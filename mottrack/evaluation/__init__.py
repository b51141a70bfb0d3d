"""Scoring results against ground truth: reading, preprocessing and the metrics, kept apart."""
