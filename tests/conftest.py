pytest_plugins = [
    "tests.support.daemon",  # Before the modules that import it.
    "tests.support.actions",
    "tests.support.encoder",
    "tests.support.history",
    "tests.support.redis_server",
    "tests.support.process",
    "tests.support.sandbox",
]
