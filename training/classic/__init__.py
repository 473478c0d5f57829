"""Trains the classic recipes' networks."""
