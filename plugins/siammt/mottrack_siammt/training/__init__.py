"""Training SiamMT: drawing pairs, the loss, and the task that ties them to the shared loop."""
