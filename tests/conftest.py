pytest_plugins = [
    "tests.support.daemon",
    "tests.support.history",
    "tests.support.redis_server",
    "tests.support.sandbox",
]
