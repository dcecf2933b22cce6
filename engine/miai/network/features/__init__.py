"""Input features: the paper's planes and KataGo's."""
