"""The Go Text Protocol: a server loop, and command handlers grouped by subject."""
