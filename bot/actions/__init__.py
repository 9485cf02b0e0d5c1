"""What the bot does about a forecast: the policy decides, and the dispatcher delivers through a channel."""
