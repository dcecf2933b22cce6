"""From game records to a network file. Start reading at `pipeline.py`."""
