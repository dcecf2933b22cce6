"""Back ends that evaluate a graph on a CPU or a GPU."""
