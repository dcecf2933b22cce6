"""The fast policies: patterns, rollouts and the tree policy."""
