"""Belief propagation, the random walk and the Poisson equation. They know nothing of video."""
