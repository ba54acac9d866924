"""The small network that gives the seeds. `training/` makes its weights."""
