"""The pages for moderators, and the one HTTP server."""
