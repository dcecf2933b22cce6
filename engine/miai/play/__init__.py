"""The engine as a player: clock, passing, resigning and final status."""
