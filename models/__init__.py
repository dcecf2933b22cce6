"""The networks that ship with miai."""
