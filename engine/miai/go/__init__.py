"""The rules of Go: points, board, game, ladders, life, scoring and SGF."""
