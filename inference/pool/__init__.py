"""Runs the cascade in a process for each core, all of which share one GPU."""
