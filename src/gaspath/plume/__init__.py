"""The plume package."""
