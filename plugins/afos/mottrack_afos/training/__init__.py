"""Training AFOS: augmentation, the loss, validation, and the task that ties them to the shared loop."""
