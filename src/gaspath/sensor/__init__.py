"""The sensor package."""
