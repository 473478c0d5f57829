"""Measures a model, and reports on it."""
