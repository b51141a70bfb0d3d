"""From entry points, presets and overrides to components. Hydra appears in this package alone."""
