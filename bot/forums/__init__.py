"""The forum adapters. `base` defines what the rest of the bot may ask of one."""
