"""Thread pools, Ray clusters and data-parallel training."""
