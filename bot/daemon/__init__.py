"""The long-running process. An item passes poller, forecaster, dispatcher, rereader and trainer."""
