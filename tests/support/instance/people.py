"""A member and a moderator, who use the API of a stand-in or of a real server."""

import aiohttp

_PREFIXES = {"piefed": "alpha", "lemmy-0": "v3", "lemmy-1": "v4"}
_tokens = {}  # Servers allow few sign-ins, so tests share them.


class People:
    """`member` and `moderator` are each a user name and a password. Items are given by their names."""

    def __init__(self, url, clock, community, member, moderator):
        self._url, self._clock, self._community = url, clock, community
        self._member, self._moderator = member, moderator
        self._host = url.partition("://")[2]

    async def __aenter__(self):
        self._http = aiohttp.ClientSession(self._url, cookie_jar=aiohttp.DummyCookieJar())
        async with self._http.get("/nodeinfo/2.1") as response:
            software = (await response.json())["software"]
        self.server = f"{software['name']}-{software['version']}"
        self._api = next(prefix for name, prefix in _PREFIXES.items() if self.server.startswith(name))
        found = await self._call(None, "GET", "community", name=self._community)
        self._community_id = found["community_view"]["community"]["id"]
        return self

    async def __aexit__(self, *_):
        await self._http.close()

    async def post(self, title, text="", **fields):
        fields |= {"title" if self._api == "alpha" else "name": title, "body": text}
        answer = await self._call(self._member, "POST", "post", community_id=self._community_id, **fields)
        return f"{self._host}/post/{answer['post_view']['post']['id']}"

    async def comment(self, post, text, *, parent=None, by_moderator=False):
        author = self._moderator if by_moderator else self._member
        answer = await self._call(author, "POST", "comment", **self._comment_fields(post, text, parent))
        return f"{self._host}/comment/{answer['comment_view']['comment']['id']}"

    async def comment_until_limited(self, post):
        """Return the status and the body with which the server refuses one comment too many."""
        for number in range(20):
            fields = self._comment_fields(post, f"Comment number {number}", None)
            status, body = await self._send(self._member, "POST", "comment", fields)
            if status != 200:
                return status, body
        raise AssertionError("the server does not have its default limit on comments")

    async def upvote(self, name):
        vote = {"is_upvote": True} if self._api == "v4" else {"score": 1}
        await self._about(self._moderator, name, "like", **vote)

    async def delete(self, name):
        kind, number = _parts(name)
        route = ("DELETE", kind) if self._api == "v4" else ("POST", f"{kind}/delete")
        await self._call(self._member, *route, deleted=True, **{f"{kind}_id": number})

    async def remove(self, name):
        await self._about(self._moderator, name, "remove", removed=True, reason="A test")

    async def lock(self, post):
        reason = {"reason": "A test"} if self._api == "v4" else {}
        await self._about(self._moderator, post, "lock", locked=True, **reason)

    async def pin(self, post, pinned=True):
        place = "community" if self._api == "v4" else "Community"
        await self._about(self._moderator, post, "feature", featured=pinned, feature_type=place)

    async def message(self, to, text):
        found = await self._call(None, "GET", "person" if self._api == "v4" else "user", username=to)
        recipient = found["person_view"]["person"]["id"]
        await self._call(self._moderator, "POST", "private_message", recipient_id=recipient, content=text)

    def _comment_fields(self, post, text, parent):
        fields = {"post_id": _parts(post)[1], "body" if self._api == "alpha" else "content": text}
        return fields | ({"parent_id": _parts(parent)[1]} if parent else {})

    async def _about(self, account, name, action, **fields):
        kind, number = _parts(name)
        await self._call(account, "POST", f"{kind}/{action}", **{f"{kind}_id": number}, **fields)

    async def _call(self, account, method, path, **fields):
        while True:
            status, body = await self._send(account, method, path, fields)
            if status != 429 and body != {"error": "rate_limit_error"}:
                assert status == 200, body
                return body
            await self._clock.sleep(20)

    async def _send(self, account, method, path, fields):
        headers = {"Authorization": f"Bearer {await self._token(account)}"} if account else {}
        content = {"params" if method == "GET" else "json": fields}
        async with self._http.request(
            method, f"/api/{self._api}/{path}", headers=headers, **content
        ) as response:
            is_json = response.content_type == "application/json"
            return response.status, await response.json() if is_json else (await response.text())[:15]

    async def _token(self, account):
        # A stand-in lasts for one test, as does its clock, and a later one may get the same port.
        key = (self._url, self._clock, account)
        if key not in _tokens:
            path = "account/auth/login" if self._api == "v4" else "user/login"
            name = {"username" if self._api == "alpha" else "username_or_email": account[0]}
            _tokens[key] = (await self._call(None, "POST", path, password=account[1], **name))["jwt"]
        return _tokens[key]


def _parts(name):
    _, kind, number = name.split("/")
    return kind, int(number)
