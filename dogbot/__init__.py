"""The `dogbot` command."""
