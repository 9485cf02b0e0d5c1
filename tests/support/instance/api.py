"""The endpoints of the stand-in. `test_recordings.py` holds them to what the real servers answered."""

from tests.support.instance.state import Tag
from tests.support.instance.views import LEMMY_1, LEMMY_19, PIEFED, Views

# For each failure, PieFed's message, and the error of Lemmy 0.19 and of 1.0.
ERRORS = {
    "password": ("incorrect_login", "incorrect_login", "incorrect_login"),
    "signed out": ("incorrect_login", "incorrect_login", "incorrect_login"),
    "token": ("incorrect_login - problem decoding bearer token", None, None),
    "post": ("()", "couldnt_find_post", "not_found"),
    "comment": ("'NoneType' object has no attribute 'community_id'", "couldnt_find_comment", "not_found"),
    "community": (
        "error - unknown community. Please wait a sec and try again.",
        "couldnt_find_community",
        "not_found",
    ),
    "person": ("()", "couldnt_find_person", "not_found"),
    "address": ("No object found.", "couldnt_find_object", "resolve_object_failed"),
    "cursor": (None, "couldnt_parse_pagination_token", "not_found"),
    "page": (None, "couldnt_get_comments", "invalid_fetch_limit"),
    "locked": ("Comments are disabled on this post", "locked", "locked"),
    "deleted": (None, "deleted", "deleted"),
    "same reply": ("Duplicate reply", None, None),
    "same report": (None, "couldnt_create_report", "couldnt_create"),
    "moderator": ("Insufficient permissions", "not_a_moderator", "not_a_mod_or_admin"),
    "blocked": ("You are not permitted to send a private message", "person_is_blocked", "person_is_blocked"),
    "fault": ("Error 111 connecting to the task queue", "unknown", "unknown"),
}


class ApiError(Exception):
    """Its argument is a key of ERRORS."""


def error_answer(server, key):
    """Return the status and the body."""
    piefed, lemmy_19, lemmy_1 = ERRORS[key]
    if server == PIEFED:
        return 400, {
            "code": 400,
            "message": piefed,
            "status": "Not found" if piefed == "()" else "Bad Request",
        }
    error = lemmy_19 if server == LEMMY_19 else lemmy_1
    return {"incorrect_login": 401, "not_found": 404, "couldnt_find_community": 404}.get(error, 400), {
        "error": error
    }


class Api(Views):
    """Answers one request. `given` holds its query or body."""

    def routes(self):
        shared = {
            "GET community": self.get_community,
            "GET post": lambda given: {"post_view": self.view(self._thing("post", given["id"]))},
            "GET comment": lambda given: {"comment_view": self.view(self._thing("comment", given["id"]))},
            "GET post/list": self.list_posts,
            "GET comment/list": self.list_comments,
            "GET resolve_object": self.resolve,
            "POST post": self.create_post,
            "POST comment": self.create_comment,
            "PUT comment": self.edit_comment,
            "POST comment/distinguish": self.distinguish,
            "POST private_message": self.send_message,
            "POST post/lock": self._setter("locked", "locked"),
            "POST post/feature": self._setter("pinned", "featured"),
        }
        for kind in ("post", "comment"):
            shared[f"POST {kind}/like"] = self.upvote
            shared[f"POST {kind}/report"] = self.report
            shared[f"POST {kind}/remove"] = self._setter("removed", "removed")
            shared[self.pick(f"POST {kind}/delete", f"POST {kind}/delete", f"DELETE {kind}")] = self._setter(
                "deleted", "deleted"
            )
        older = {
            "GET user": self.get_person,
            "PUT user/save_user_settings": self.save_settings,
            "GET private_message/list": lambda given: self._notices("private_messages", given, "message"),
            "POST private_message/mark_as_read": self.mark_read,
        }
        piefed = {
            "GET user/me": self.get_account,
            "GET user/mentions": lambda given: self._notices("replies", given, "mention"),
            "POST comment/mark_as_read": self.mark_read,
            "POST community/flair": self.create_tag,
            "POST post/assign_flair": self.set_tags,
        }
        lemmy_19 = {
            "GET user/mention": lambda given: self._notices("mentions", given, "mention"),
            "POST user/mention/mark_as_read": self.mark_read,
        }
        lemmy_1 = {
            "GET person": self.get_person,
            "GET account": self.get_account,
            "PUT account/settings/save": self.save_settings,
            "GET account/notification/list": self.list_notifications,
            "POST account/notification/mark_as_read": self.mark_read,
            "POST community/tag": self.create_tag,
            "PUT post/mod_edit": self.set_tags,
        }
        return shared | self.pick(older | piefed, older | lemmy_19, lemmy_1)

    @property
    def me(self):
        if not self.viewer:
            raise ApiError("signed out")
        return self.viewer

    def get_account(self, given):
        return self.me and self.account()

    def save_settings(self, given):
        self.me.bot = given[self.pick("bot", "bot_account")]
        self.me.show_nsfw = self.pick(given.get("nsfw_visibility") == "Show", given.get("show_nsfw"))
        self.me.languages = given.get("discussion_languages", self.me.languages)
        self.me.show_bots = self.pick(given.get("bot_visibility") == "Show", given.get("show_bot_accounts"))
        return {}

    def get_community(self, given):
        return self.community_answer(_named(self.state.communities, given["name"], "community"))

    def get_person(self, given):
        return {
            "person_view": {"person": self.person(_named(self.state.people, given["username"], "person"))}
        }

    def resolve(self, given):
        for thing in self.state.things.values():
            if thing.address == given["q"]:
                return self.view(thing) if self.server == LEMMY_1 else {thing.kind: self.view(thing)}
        raise ApiError("address")

    def list_posts(self, given):
        posts = [post for post in self._listed("post", given) if not post.gone]
        if given.get("nsfw") != "Include" and given.get("show_nsfw") != "true":
            posts = [post for post in posts if not post.nsfw]
        if given.get("type_") == "Popular":
            posts = [post for post in posts if post.upvotes - post.downvotes > 100]
        if self.pick("ignore_sticky" not in given, True, False):
            posts.sort(key=lambda post: not post.pinned)
        return self._page("posts", posts, given, self.view, by_cursor=self.server != PIEFED)

    def list_comments(self, given):
        comments = self._listed("comment", given)
        if self.server == LEMMY_1 and not (self.viewer and self.viewer.show_nsfw):
            comments = [comment for comment in comments if not comment.post.nsfw]
        if "post_id" in given:
            comments = [comment for comment in comments if comment.post.id == int(given["post_id"])]
        if "max_depth" in given:
            comments = [comment for comment in comments if not comment.parent]
        author = given.get(self.pick("person_id", None, "creator_id"))
        if author:
            comments = [comment for comment in comments if comment.author.id == int(author)]
        return self._page("comments", comments, given, self.view, by_cursor=self.server == LEMMY_1)

    def list_notifications(self, given):
        return self._notices("", given, "message" if given.get("type_") == "private_message" else "")

    def create_post(self, given):
        community = _with_id(self.state.communities, given["community_id"])
        title, text = given[self.pick("title", "name")], given.get("body", "")
        post = self.state.add_thing(community, self.me, title=title, text=text, nsfw=given.get("nsfw", False))
        return {"post_view": self.view(post)}

    def create_comment(self, given):
        post, text = self.state.things[given["post_id"]], given[self.pick("body", "content")]
        parent = self.state.things.get(given.get("parent_id"))
        if post.locked and self.pick(True, self.me not in post.community.moderators):
            raise ApiError("locked")
        if post.gone and self.server != PIEFED:
            raise ApiError("deleted")
        standing = [
            (other.post, other.parent, other.author, other.text) for other in self.state.things.values()
        ]
        if self.server == PIEFED and (post, parent, self.me, text) in standing:
            raise ApiError("same reply")
        comment = self.state.add_thing(post.community, self.me, post=post, parent=parent, text=text)
        for person in self.state.people:
            # PieFed sees no mention of an account whose host has a port.
            if f"@{person.name}@{self.host}" in text and self.server != PIEFED:
                self.state.add_notice(self.me, person, comment=comment)
        return {"comment_view": self.view(comment)}

    def edit_comment(self, given):
        comment = self._subject(given)
        comment.text, comment.edited = given[self.pick("body", "content")], self.state.clock.now()
        return {"comment_view": self.view(comment)}

    def distinguish(self, given):
        comment = self._moderated(self.state.things[given[self.pick("comment_reply_id", "comment_id")]])
        comment.distinguished = given["distinguished"]
        return {"comment_view": self.view(comment)}

    def upvote(self, given):
        self._subject(given).upvotes += 1
        return {}

    def report(self, given):
        thing = self._subject(given)
        if self.server != PIEFED and any(person is self.me for person, _ in thing.reports):
            raise ApiError("same report")
        thing.reports.append((self.me, given["reason"]))
        return {}

    def create_tag(self, given):
        community = _with_id(self.state.communities, given["community_id"])
        if self.me not in community.moderators:
            raise ApiError("moderator")
        tag = Tag(
            next(self.state.ids), given.get("name", ""), given[self.pick("flair_title", "display_name")]
        )
        community.tags.append(tag)
        return self.tag(tag)

    def set_tags(self, given):
        post = self._moderated(self._subject(given))
        post.tags = [
            tag for tag in post.community.tags if tag.id in given[self.pick("flair_id_list", "tags")]
        ]
        if self.server == LEMMY_1:
            post.edited = self.state.clock.now()
        return {}

    def send_message(self, given):
        recipient = _with_id(self.state.people, given["recipient_id"])
        if self.me in recipient.blocks:
            raise ApiError("blocked")
        self.state.add_notice(self.me, recipient, text=given["content"])
        return {}

    def mark_read(self, given):
        (marked,) = (value for name, value in given.items() if name.endswith("_id"))
        for notice in self.state.notices:
            if notice.recipient is self.me and marked in {notice.id, notice.comment and notice.comment.id}:
                notice.read = given["read"]
        return {}

    def _setter(self, mark, field):
        def set_mark(given):
            setattr(self._subject(given), mark, given[field])
            return {}

        return set_mark

    def _subject(self, given):
        return self.me and self.state.things[given.get("comment_id") or given["post_id"]]

    def _moderated(self, thing):
        if self.me not in thing.community.moderators:
            raise ApiError("moderator")
        return thing

    def _thing(self, kind, number):
        thing = self.state.things.get(int(number))
        if not thing or thing.kind != kind:
            raise ApiError(kind)
        is_hidden = kind == "post" and thing.gone and self.viewer not in thing.community.moderators
        if is_hidden and self.server != PIEFED:
            raise ApiError(kind)
        return thing

    def _listed(self, kind, given):
        """Newest first, without what the viewer's settings hide."""
        things = [thing for thing in self.state.things.values() if thing.kind == kind]
        if "community_id" in given:
            things = [thing for thing in things if thing.community.id == int(given["community_id"])]
        if self.viewer:
            things = [thing for thing in things if thing.author not in self.viewer.blocks]
            things = [thing for thing in things if self.viewer.show_bots or not thing.author.bot]
        return sorted(things, key=lambda thing: (thing.created, thing.id), reverse=True)

    def _notices(self, key, given, only):
        me = self.me
        notices = [
            notice for notice in reversed(self.state.notices) if me in {notice.sender, notice.recipient}
        ]
        if only:
            notices = [notice for notice in notices if (notice.comment if only == "mention" else notice.text)]
        if given.get("unread_only") == "true":
            notices = [notice for notice in notices if notice.recipient is self.me and not notice.read]
        return self._page(key, notices, given, self.notice, by_cursor=self.server == LEMMY_1)

    def _page(self, key, entries, given, show, *, by_cursor):
        limit, number = int(given.get("limit", 10)), int(given.get("page", 1))
        if self.server != PIEFED and (limit > 50 or number > 100):
            raise ApiError("page")
        start = (number - 1) * limit
        if by_cursor and "page_cursor" in given:
            cursors = [f"P{entry.id:x}" for entry in entries]
            if given["page_cursor"] not in cursors:
                raise ApiError("cursor")
            start = cursors.index(given["page_cursor"]) + 1
        shown = entries[start : start + limit]
        page = {self.pick(key, key, "items"): [show(entry) for entry in shown]}
        if self.server == PIEFED and key != "private_messages":
            page["next_page"] = str(number + 1) if len(entries) > start + limit else None
        elif by_cursor and shown and (self.server == LEMMY_19 or len(shown) == limit):
            page["next_page"] = f"P{shown[-1].id:x}"
        return page


def _with_id(entries, number):
    return next(entry for entry in entries if entry.id == number)


def _named(actors, written, kind):
    name, _, home = written.lower().partition("@")
    for actor in actors:
        if (actor.name.lower(), actor.home) == (name, home):
            return actor
    raise ApiError(kind)
