"""How each of the three servers shows its state. Only the fields that matter to the bot are there."""

from datetime import UTC, datetime

PIEFED, LEMMY_19, LEMMY_1 = "piefed-1.6.27", "lemmy-0.19.20", "lemmy-1.0.0-beta.1"
SERVERS = (PIEFED, LEMMY_19, LEMMY_1)
LANGUAGES = list(range(184))


class Views:
    def __init__(self, server, state, host, viewer):
        self.server, self.state, self.host, self.viewer = server, state, host, viewer

    def pick(self, piefed, lemmy_19, lemmy_1=...):
        """Return this server's choice. Lemmy 1.0's is 0.19's unless it is given."""
        return {PIEFED: piefed, LEMMY_19: lemmy_19, LEMMY_1: lemmy_19 if lemmy_1 is ... else lemmy_1}[
            self.server
        ]

    def person(self, person):
        return self._actor(person, "u") | {
            self.pick("user_name", "name"): person.name,
            self.pick("bot", "bot_account"): person.bot,
            "deleted": person.deleted,
        }

    def community(self, community):
        marks = {"deleted": False, "removed": False, "nsfw": False}
        return self._actor(community, "c") | {"name": community.name} | marks

    def community_answer(self, community):
        return {
            "community_view": {"community": self.community(community)} | self._tags(community.tags),
            "moderators": [{"moderator": self.person(person)} for person in community.moderators],
        }

    def tag(self, tag):
        return {"id": tag.id} | self.pick(
            {"flair_title": tag.text}, {"name": tag.name, "display_name": tag.text}
        )

    def view(self, thing):
        view = {
            "post": self._post(thing.post or thing),
            "creator": self.person(thing.author),
            "community": self.community(thing.community),
            "creator_is_moderator": thing.author in thing.community.moderators,
        }
        if thing.post:
            view["comment"] = self._comment(thing)
        else:
            view |= self._tags(thing.tags)
        counts = {
            "score": thing.upvotes - thing.downvotes,
            "upvotes": thing.upvotes,
            "downvotes": thing.downvotes,
        }
        if not thing.post:
            replies = [
                other for other in self.state.things.values() if other.post is thing and not other.gone
            ]
            counts["comments"] = sum(not (self.server == PIEFED and reply.author.bot) for reply in replies)
        if self.server == LEMMY_1:
            view[thing.kind] |= counts | {"unresolved_report_count": len(thing.reports)}
        else:
            view["counts"] = counts
        return view

    def notice(self, notice):
        marker = {"id": notice.id} | self._time("published", notice.created)
        if notice.comment:
            entry = self.view(notice.comment)
        elif notice.text:
            people = {"creator": self.person(notice.sender), "recipient": self.person(notice.recipient)}
            entry = {"private_message": marker | {"content": notice.text}} | people
        else:
            entry = {"type_": "mod_action"}
        if self.server == LEMMY_1:
            return {"notification": marker, "data": entry}
        if notice.comment:
            entry |= self.pick(
                {"comment_reply": marker | {"id": notice.comment.id}}, {"person_mention": marker}
            )
        return entry

    def account(self):
        person = self.viewer
        settings = {
            "show_nsfw": person.show_nsfw,
            "show_bot_accounts": person.show_bots,
            "show_read_posts": True,
        }
        return {
            "local_user_view": {"person": self.person(person), "local_user": settings},
            "person_blocks": [self.person(blocked) for blocked in person.blocks],
            "discussion_languages": person.languages or self.pick([], [], LANGUAGES),
        }

    def site(self, limits):
        if self.server == PIEFED:
            return {"version": "1.6.27"}
        published = {}
        for name in ("message", "comment"):
            keys = self.pick(
                None, (name, f"{name}_per_second"), (f"{name}_max_requests", f"{name}_interval_seconds")
            )
            published |= dict(zip(keys, limits[name], strict=True))
        order = self.pick(
            None,
            {"default_post_listing_type": "Local", "default_sort_type": "Active"},
            {"default_post_listing_type": "local", "default_post_sort_type": "active"},
        )
        site = {"site_view": {"local_site": order, "local_site_rate_limit": published}}
        site["all_languages"] = [{"id": language} for language in LANGUAGES]
        if self.server == LEMMY_19 and self.viewer:
            site["my_user"] = self.account()
        return site

    def _actor(self, actor, letter):
        address = f"https://{actor.home or self.host}/{letter}/{actor.name}"
        return {"id": actor.id, self.pick("actor_id", "actor_id", "ap_id"): address, "local": not actor.home}

    def _tags(self, tags):
        shown = [self.tag(tag) for tag in tags]
        return self.pick({"flair_list": shown}, {}, {"tags": shown})

    def _post(self, post):
        fields = self._marks(post) | {
            self.pick("title", "name"): post.title,
            self.pick("sticky", "featured_community"): post.pinned,
            "locked": post.locked,
            "nsfw": post.nsfw,
        }
        if post.text:
            fields["body"] = "" if post.gone and self.server == PIEFED else post.text
        if post.url:
            fields["url"] = post.url
        return fields

    def _comment(self, comment):
        path, above = [], comment
        while above:
            path, above = [above.id, *path], above.parent
        is_shown = not comment.gone or (
            self.server == LEMMY_1 and self.viewer in comment.community.moderators
        )
        return self._marks(comment) | {
            self.pick("body", "content"): comment.text if is_shown else "",
            "post_id": comment.post.id,
            "path": ".".join(map(str, [0, *path])),
            "distinguished": comment.distinguished,
        }

    def _marks(self, thing):
        fields = {"id": thing.id, "deleted": thing.deleted, "removed": thing.removed}
        if thing.edited:
            fields |= self._time(
                "edited_at" if self.server == PIEFED and not thing.post else "updated", thing.edited
            )
        return fields | self._time("published", thing.created)

    def _time(self, name, moment):
        written = datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        return {self.pick(name, name, f"{name}_at"): written}
