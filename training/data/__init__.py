"""Reads labelled photos from disk."""
