from bot.daemon.digests import DigestSender


class Digester(DigestSender):
    sweep = DigestSender.run_once
