"""Every settings model, the secrets, and reading the config file."""
