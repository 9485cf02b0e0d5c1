from bot.daemon.thresholds import ThresholdUpdater


class Tuner(ThresholdUpdater):
    sweep = ThresholdUpdater.run_once
