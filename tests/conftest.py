pytest_plugins = [
    "tests.support.daemon",
    "tests.support.redis_server",
    "tests.support.sandbox",
]
