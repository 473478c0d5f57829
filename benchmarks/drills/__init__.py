"""Fault drills with real processes, real Redis and the sandbox. See docs/reliability.md."""
