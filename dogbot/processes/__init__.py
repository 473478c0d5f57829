"""Starts, watches and stops the processes of `dogbot run`."""
