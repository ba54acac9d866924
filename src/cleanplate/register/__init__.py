"""Two pictures -> the motion and the light between them."""
