"""Several pipelines on one dataset: comparing them, and tuning one."""
