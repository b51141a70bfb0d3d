"""Reading sources and box files; writing results and video. Only this package knows of 1-based files."""
