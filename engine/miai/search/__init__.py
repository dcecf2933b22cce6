"""Monte Carlo tree search. `scheduler.py` is the entry point."""
