import pytest
from pydantic import ValidationError

from bot.config.instance import InstanceSettings
from bot.forums.instance import names
from pipeline.errors import UpdraftError


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("a.example/post/12", "a.example/post/12"),
        ("See https://A.example/post/12?scrollToComments=true.", "a.example/post/12"),
        ("https://a.example/post/12/34", "a.example/comment/34"),
        ("https://a.example/post/12/comment/34", "a.example/comment/34"),
        ("https://a.example/post/12#comment_34", "a.example/comment/34"),
        ("[this](http://localhost:8536/comment/34)", "localhost:8536/comment/34"),
        ("https://a.example/c/gardening@b.example/p/12/my-beans", "a.example/post/12"),
        ("https://a.example/c/gardening/p/12/10-best-beans", "a.example/post/12"),
        ("https://a.example/c/gardening/p/12/2027", "a.example/post/12"),
        (r"https://a.example/c/my\_plot/p/12/beans#comment\_34", "a.example/comment/34"),
        ("https://a.example/c/gardening", None),
        ("https://a.example/post/12abc", None),
    ],
)
def test_a_link_names_its_item(text, name):
    assert names.linked_item(text) == name


def test_only_an_instances_names_have_links():
    assert names.link("a.example/comment/34") == "https://a.example/comment/34"
    assert names.link("localhost:8536/post/1") == "http://localhost:8536/post/1"
    assert names.link("t3_abc") == names.link("a.example/post/1](javascript:") == ""


def test_a_profile_link_names_the_person_with_their_home():
    assert names.linked_person("https://a.example/u/Ann") == "ann@a.example"
    assert names.linked_person("https://a.example/u/Ann@b.example?page=2") == "ann@b.example"
    assert names.linked_person("ann") is None


@pytest.mark.parametrize(
    ("url", "host"),
    [("https://PieFed.example:443/", "piefed.example"), ("http://localhost:8536", "localhost:8536")],
)
def test_a_server_has_one_name_however_its_address_is_written(url, host):
    settings = InstanceSettings(url=url)
    assert (settings.host, settings.community("gardening")) == (host, f"gardening@{host}")
    assert settings.community("gardening@b.example") == "gardening@b.example"


@pytest.mark.parametrize(
    "fields",
    [
        {"url": "piefed.example"},
        {"url": "http://piefed.example"},
        {"url": "https://piefed.example/c/gardening"},
        {"url": "https://ann:secret@piefed.example"},
        {"operator": "ann\r\nX-Other: header"},
    ],
)
def test_an_unsafe_or_unclear_setting_is_refused(fields):
    with pytest.raises(ValidationError):
        InstanceSettings(**fields)


def test_running_needs_permission_and_an_operator():
    with pytest.raises(UpdraftError, match=r"Ask the admin of a\.example"):
        InstanceSettings(url="https://a.example", operator="ann").require_permission()
    with pytest.raises(UpdraftError, match="operator"):
        InstanceSettings(url="https://a.example", training_permitted=True).require_permission()
