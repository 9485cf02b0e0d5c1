"""The moderators' digest. It loads the studies' libraries, so the daemon runs it as a process of its own."""
