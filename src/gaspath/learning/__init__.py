"""Searches, network layers, the training loop, intervals and metrics."""
