"""Tables, units and model files."""
