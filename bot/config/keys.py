"""The settings that moderators can change, as dotted keys such as "flair.enabled"."""

from functools import cache
from operator import attrgetter
from typing import Any

from pydantic.fields import FieldInfo

from bot.config.community import CommunitySettings
from pipeline.settings import Section

# These decide what the bot reads, and so what it costs the forum.
_OPERATOR_ONLY = {"comments", "commands"}


@cache
def setting_keys() -> dict[str, FieldInfo]:
    """Return the field of each key that moderators can change, in the order of the config's models."""
    fields: dict[str, FieldInfo] = {}
    for name, default in CommunitySettings():
        if isinstance(default, Section):
            fields |= {f"{name}.{key}": field for key, field in type(default).model_fields.items()}
        else:
            fields[name] = CommunitySettings.model_fields[name]
    return {key: field for key, field in fields.items() if not _is_operator_only(key, field)}


def value_of(settings: CommunitySettings, key: str) -> Any:
    return attrgetter(key)(settings)


def _is_operator_only(key: str, field: FieldInfo) -> bool:
    extra = field.json_schema_extra
    return key in _OPERATOR_ONLY or (isinstance(extra, dict) and "operator_only" in extra)
