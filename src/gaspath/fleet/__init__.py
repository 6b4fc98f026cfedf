"""The link between engines on board and a ground station."""
