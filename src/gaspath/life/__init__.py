"""The life package."""
