"""The default method: samples, costs, a labelling, its inliers, and their median."""
