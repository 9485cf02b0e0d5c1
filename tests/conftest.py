from bot.cli import tune_process

tune_process()  # As the command does. With more BLAS threads, sums differ in their last digit.

pytest_plugins = [
    "tests.support.daemon",  # Before the modules that import it.
    "tests.support.actions",
    "tests.support.encoder",
    "tests.support.history",
    "tests.support.redis_server",
    "tests.support.process",
    "tests.support.sandbox",
]
