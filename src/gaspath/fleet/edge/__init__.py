"""The on-board agent. Nothing here imports the ground's libraries, JAX or Numba."""
