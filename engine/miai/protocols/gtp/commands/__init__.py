"""GTP command handlers. Importing a module registers its commands."""
