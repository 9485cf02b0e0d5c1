pytest_plugins = [
    "tests.support.actions",
    "tests.support.daemon",
    "tests.support.encoder",
    "tests.support.history",
    "tests.support.process",
    "tests.support.redis_server",
    "tests.support.sandbox",
]
