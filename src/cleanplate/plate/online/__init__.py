"""The same plate from a live camera's past frames alone."""
