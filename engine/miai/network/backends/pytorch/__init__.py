"""Graph evaluation with torch, for training and for GPUs."""
