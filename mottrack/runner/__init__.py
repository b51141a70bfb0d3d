"""Running a pipeline over sequences, and keeping what comes out."""
