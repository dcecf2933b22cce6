"""Game datasets, training examples and replay buffers."""
