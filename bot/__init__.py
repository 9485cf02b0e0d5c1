"""What faces the world: the Reddit adapter, actions, daemon, sandbox, dashboard and command line."""
