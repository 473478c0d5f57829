"""Trains `default` and `densenet`: small heads on cached features of frozen backbones."""
