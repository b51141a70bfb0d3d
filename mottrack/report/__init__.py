"""A comparison of trackers as a page, as Markdown, as CSV and as a table for the terminal."""
