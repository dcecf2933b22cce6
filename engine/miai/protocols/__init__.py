"""The protocols that clients use to control the engine."""
