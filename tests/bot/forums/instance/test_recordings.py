"""The stand-ins answer as the real servers did.

One tour takes the adapter through every endpoint that it uses. `recordings/` holds what each real server
answered on that tour. Here it is taken on the stand-in: the requests must be the same, and each field of
each answer must be in the recording with the same value, apart from ids and times. Recordings
have fixed names in place of the host, the community and the accounts, and no tokens or passwords.

To record a server, set TEST_INSTANCE_RECORD=1 beside the variables in docs/instances.md. It needs its
default rate limits, and a new community and new accounts.
"""

import json
import os
import re
from functools import partial
from pathlib import Path

import pytest

from bot.forums.base import ForumError, Priority
from bot.forums.instance.errors import RateLimitError, error_from
from bot.forums.instance.transport import Transport
from tests.support.instance.fixtures import REAL, open_instance, patiently
from tests.support.instance.views import SERVERS

RECORDINGS = Path(__file__).with_name("recordings")
# "bot" varies because PieFed shows an old copy of a person for ten minutes.
VARYING = re.compile(r"(.*_)?(id|at|cursor)|bot|published|updated|path|jwt|next_page|tags|flair_id_list")
LEFT_OUT = {"all_languages", "discussion_languages", "admins"}  # Of the site's answer, since they are long.


async def take_tour(site):
    forum, people, clock = site.forum, site.people, site.clock
    began = clock.now()

    async def read_everything(*names):
        for kind in ("post", "comment"):
            await forum.newest(site.community, kind, limit=10, after=None, priority=Priority.POLL)
        return await forum.look_up(names, Priority.ACT)

    await forum.sign_in()
    pinned = await people.post("House rules", "Be kind.")
    await people.pin(pinned)
    post = await people.post("My beans came up", "All **twelve** of them.", nsfw=True)
    comment = await people.comment(post, "Well done.")
    mention = await people.comment(post, f"@{site.bot} what of it?", parent=comment, by_moderator=True)
    await people.upvote(post)
    item = (await read_everything(post, mention))[post].item
    first = await forum.newest(site.community, "post", limit=1, after=None, priority=Priority.POLL)
    await forum.newest(site.community, "post", limit=1, after=first.after, priority=Priority.POLL)

    reply = await patiently(clock, partial(forum.replier.reply, post, "A forecast."))
    await forum.replier.distinguish(reply, sticky=False)
    await forum.replier.edit(reply, "A forecast, and its outcome.")
    await forum.replier.thread(post)
    await forum.replier.own_reply(item)
    if forum.flairer:
        await forum.flairer.set_flair(item, "Rising", "")
    for name in (post, comment):
        await forum.reporter.report(name, "Likely trouble")

    await people.message(site.bot.partition("@")[0], "status")
    await forum.messenger.mark_read([message.name for message in await forum.messenger.unread(began - 60)])
    await patiently(clock, partial(forum.messenger.send_message, site.moderator, "Status", "All is well."))
    await forum.messenger.find_message(site.moderator, "All is well.", began)

    await people.delete(comment)
    await people.remove(pinned)
    await read_everything(pinned, comment, site.unknown_post, site.unknown_post.replace("post", "comment"))
    with pytest.raises(ForumError):
        await forum.moderator_names(site.unknown_community)
    async with site.with_password("not-the-password") as stranger:
        with pytest.raises(ForumError):
            await stranger.sign_in()
    forum.session._token = "not-a-token"
    await forum.messenger.unread(began)
    return await people.comment_until_limited(post)


async def record(server, monkeypatch):
    """Return the server's name, and the tour's exchanges. The last is the answer to one comment too many."""
    exchanges, exchange = [], Transport._exchange

    async def recording(transport, method, path, token, content):
        status, headers, body = await exchange(transport, method, path, token, content)
        (sent,) = content.values()
        if not isinstance(error_from(status, body), RateLimitError):  # Those depend on the tour's pace.
            answer = json.loads(body)
            if path.endswith("/site"):
                answer = {name: value for name, value in answer.items() if name not in LEFT_OUT}
            exchanges.append(
                {"request": f"{method} {path}", "sent": sent, "status": status, "answer": answer}
            )
        return status, headers, body

    monkeypatch.setattr(Transport, "_exchange", recording)
    async with open_instance(server) as site:
        status, answer = await take_tour(site)
    exchanges.append({"request": "one comment too many", "sent": {}, "status": status, "answer": answer})
    text = json.dumps(exchanges).replace(site.forum.name, "instance.example")
    for role in ("bot", "moderator", "member", "community"):
        text = re.sub(rf"\b{getattr(site, role).partition('@')[0]}\b", f"the_{role}", text)
    return site.people.server, json.loads(re.sub(r'"(jwt|password)": "[^"]*"', r'"\1": "REDACTED"', text))


def differences(ours, real, where):
    """Yield each place where the stand-in says what the real server did not."""
    if isinstance(ours, dict) and isinstance(real, dict):
        for name, value in ours.items():
            if name not in real:
                yield f"{where}.{name} is not in the recording"
            elif not VARYING.fullmatch(name) or type(value) is not type(real[name]) or is_nested(value):
                yield from differences(value, real[name], f"{where}.{name}")
        if real.get("next_page") and "next_page" not in ours:
            yield f"{where} lacks next_page"
    elif isinstance(ours, list) and isinstance(real, list) and len(ours) == len(real):
        for index, pair in enumerate(zip(ours, real, strict=True)):
            yield from differences(*pair, f"{where}[{index}]")
    elif ours != real:
        yield f"{where} is {ours!r:.80}, not {real!r:.80}"


def is_nested(value):
    return isinstance(value, list) and all(isinstance(entry, dict) for entry in value)


@pytest.mark.skipif(not os.environ.get("TEST_INSTANCE_RECORD"), reason="it records a real server")
async def test_the_tour_of_a_real_server_is_recorded(monkeypatch):
    server, exchanges = await record(REAL, monkeypatch)
    lines = (json.dumps(exchange, separators=(",", ":")) + "\n" for exchange in exchanges)
    (RECORDINGS / f"{server}.jsonl").write_text("".join(lines))


@pytest.mark.parametrize("server", SERVERS)
async def test_the_stand_in_answers_as_the_real_server_did(server, monkeypatch):
    _, exchanges = await record(server, monkeypatch)
    recorded = [json.loads(line) for line in (RECORDINGS / f"{server}.jsonl").read_text().splitlines()]
    assert [ours["request"] for ours in exchanges] == [real["request"] for real in recorded]
    found = [
        difference
        for line, (ours, real) in enumerate(zip(exchanges, recorded, strict=True), start=1)
        for difference in differences(ours, real, f"line {line} ({real['request']})")
    ]
    assert not found, "\n".join(found)
