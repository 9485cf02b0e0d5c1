"""The real daemon against the sandbox, on a clock that moves as fast as the daemon can follow."""
