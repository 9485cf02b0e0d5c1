"""A stand-in for PieFed and Lemmy, and a client that acts as the other people on it or on a real server."""
