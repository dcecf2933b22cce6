"""Input planes, architectures, file formats and back ends."""
