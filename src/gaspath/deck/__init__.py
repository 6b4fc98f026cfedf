"""The deck package."""
