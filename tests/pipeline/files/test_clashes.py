import json

import pytest

from pipeline.files.history import open_history

T = 1_454_263_200


def posts(site, community, ids=range(1, 121)):
    common = {"subreddit": community, "author": site, "score": 3}
    return [common | {"id": str(n), "created_utc": T + i, "title": f"{site} {n}"} for i, n in enumerate(ids)]


def comments(site, community):
    common = {"subreddit": community, "author": site, "score": 3, "link_id": "1"}
    return [
        common | {"id": str(n), "created_utc": T + n, "body": f"{site} {n}", "parent_id": parent}
        for n, parent in [(1, "t3_1"), (2, "t1_1")]
    ]


@pytest.fixture
def read(tmp_path):
    def read(**files):
        for name, rows in files.items():
            (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        with open_history([tmp_path]) as history:
            return {record.item.name: record.item for record in history}, history.summary.duplicates

    return read


@pytest.mark.parametrize("communities", [("tea", "coffee"), ("general", "general")])
def test_two_sites_with_the_same_ids_keep_all_their_items_and_trees(read, communities):
    one, two = communities
    items, duplicates = read(
        a_posts=posts("a", one),
        a_replies=comments("a", one),
        b_posts=posts("b", two),
        b_replies=comments("b", two),
    )
    assert (len(items), duplicates) == (2 * 122, 0)
    replies = [item for item in items.values() if item.body.endswith(" 2")]
    assert len({reply.forum for reply in replies}) == 2
    for reply in replies:
        assert items[reply.post].title == items[reply.parent].body == f"{reply.author} 1"


def test_true_copies_still_collapse_beside_a_clash(read):
    items, duplicates = read(a=posts("a", "tea"), b=posts("b", "coffee"), c=posts("a", "tea")[:20])
    assert (len(items), duplicates) == (240, 20)


def test_the_community_with_reddits_ids_keeps_reddits_names(read):
    items, _ = read(a=posts("a", "coffee"), b=posts("b", "tea", ["7", "7z"]))
    assert {name for name, item in items.items() if item.forum == "reddit"} == {"t3_7", "t3_7z"}
    assert items["file:coffee/post/7"].title == "a 7"
