"""Limits that all replicas share, and can afford to lose: they live on the jobs server."""
