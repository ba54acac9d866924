"""Frame + background -> seeds -> random walk with restart -> mask -> objects."""
