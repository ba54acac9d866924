"""Makes the weights of the network that gives the seeds. It is not installed with the package."""
