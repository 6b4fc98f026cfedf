"""Load and export any model, importing its tool on demand."""
