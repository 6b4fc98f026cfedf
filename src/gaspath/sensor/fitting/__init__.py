"""Learning a corrector from healthy logs. Nothing here is imported to correct."""
