"""The adapter for an instance: a server that runs PieFed or Lemmy."""
