"""Worked examples of every tool, on simulated data."""
