"""Game review: lessons for each player, written as an interactive page, an annotated SGF and SGF problems."""
