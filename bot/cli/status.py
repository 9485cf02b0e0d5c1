"""`updraft status`. It loads no numerical library, so that it answers at once."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import typer
from msgspec import Struct
from msgspec.structs import asdict

from bot.cli.options import AsJson, ConfigPath, DataDir, print_json
from bot.terminal import printable
from pipeline.ledger import Ledger, items, origin, pauses, registry, thresholds
from pipeline.ledger.tally import Tally, tally
from pipeline.ledger.thresholds import Threshold

if TYPE_CHECKING:
    from bot.config.community import CommunitySettings
    from bot.daemon.health import HealthReport


class CommunityStatus(Struct, frozen=True):
    counts: Tally
    models: list[str]  # Those in service.
    signals: dict[str, Threshold]
    signals_sent: list[str]  # Those that have a channel. The others are only recorded.
    paused: bool  # Whether everything is.
    pauses: list[str]  # Each pause in force, in words.


def status(as_json: AsJson = False, config_path: ConfigPath = None, data_dir: DataDir = None) -> None:
    """Say whether the daemon works, and how each community stands. Exits with 1 if it is broken."""
    from bot.config.overrides import effective_settings
    from bot.config.root import load_config
    from bot.daemon.health import health_report
    from bot.forums.naming import community_label

    config = load_config(config_path, data_dir)
    with Ledger(config.data_dir, create=False) as ledger:
        ledger.limit_waiting(5)  # A trial write must not keep the operator waiting.
        found, demo = health_report(ledger, time.time(), probe=True), origin.of(config.data_dir)
        names = sorted({*config.followed, *items.communities(ledger)})
        statuses = {
            name: _community_status(ledger, name, effective_settings(config, ledger, name), demo=bool(demo))
            for name in names
        }
    if as_json:
        print_json(asdict(found) | {"demo": demo, "subreddits": statuses})
    else:
        lines = list(_daemon_lines(found))
        if demo:
            lines.append(_line("Demo", "generated data" if demo == "generated" else "invented early scores"))
        for name, community_status in statuses.items():
            lines += ["", community_label(name), *_community_lines(community_status)]
        # A fault may quote the forum, and a name may come from a file. Neither may command the terminal.
        typer.echo("\n".join(printable(line) for line in lines))
    raise typer.Exit(int(found.state == "broken"))


def _community_status(
    ledger: Ledger, community: str, settings: "CommunitySettings", *, demo: bool
) -> CommunityStatus:
    in_force = pauses.in_force(ledger, community, time.time())
    return CommunityStatus(
        counts=tally(ledger, community),
        models=[card.name for card in registry.cards(ledger, community, status="champion")],
        signals={} if demo else thresholds.current(ledger, community),  # A demo's rest on invented growth.
        signals_sent=[name for name, alerts in settings.alerts.items() if alerts.send_to],
        paused=any(pause.scope == pauses.EVERYTHING for pause in in_force),
        pauses=[_describe_pause(pause) for pause in in_force],
    )


def _describe_pause(pause: pauses.Pause) -> str:
    if pause.precaution:
        return "everything, since a restore or takeover, until a moderator sends resume"
    until = f", until {_utc(pause.until)}" if pause.until else ""
    return f"{pause.scope or 'everything'}, by a moderator{until}"


def _utc(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(moment))


def _daemon_lines(found: "HealthReport") -> Iterator[str]:
    from bot.forums.naming import community_label

    yield f"{found.state.capitalize()}: {found.why}."
    if (beat := found.heartbeat) and found.lag_s is not None:
        yield _line("Lag", f"{found.lag_s:,.0f} s")
        for quota in beat.quotas:
            yield _line("Quota", f"{quota.left:,.0f} of {quota.allowed:,.0f} requests left on {quota.forum}")
        depths = ", ".join(f"{depth:,} {name.replace('_', ' ')}" for name, depth in beat.depths.items())
        yield _line("Queue", depths or "out of reach")
    for fault in found.faults:
        yield _line("Fault", f"{fault.part}: {fault.why}")
    for gap in found.gaps[:1]:
        until = _utc(gap.until)
        yield _line("Last gap", f"{gap.kind}s of {community_label(gap.community)} were missed, up to {until}")
    if found.dead_letters:
        yield _line("Set aside", f"{found.dead_letters:,} that could not be forecast")


def _community_lines(community_status: CommunityStatus) -> Iterator[str]:
    counts = community_status.counts
    for pause in community_status.pauses:
        yield _line("Paused", pause)
    yield _line(
        "Items", f"{counts.ingested:,} read, {counts.forecast:,} forecast, {counts.settled:,} settled"
    )
    if counts.judged:
        right, plain = counts.right / counts.judged, 1 - counts.popular / counts.judged
        record = f"{right:.0%} right at posting, against {plain:.0%} for always saying no"
        yield _line("Record", f"{record} (all posts and comments so far)")
    yield _line("Models", ", ".join(community_status.models) or "none yet, so nothing is forecast")
    for signal, threshold in community_status.signals.items():
        is_sent = signal in community_status.signals_sent
        yield _line(signal.capitalize(), str(threshold) if is_sent else f"(sent nowhere) {threshold}")


def _line(label: str, text: str) -> str:
    return f"  {label:12}{text}"
