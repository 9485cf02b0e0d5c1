"""What faces the world: the forum adapters, actions, daemon, dashboard and command line."""
