"""A community's settings as forms, one for each section of the config, and the log of changes."""

from dataclasses import dataclass
from typing import Any

from multidict import MultiDict

from bot.config.community import CommunitySettings
from bot.config.keys import setting_keys, value_of
from bot.config.overrides import configured_settings
from bot.dashboard import editing
from bot.dashboard.context import PageContext
from bot.dashboard.widgets import Widget, title_of, widget_for
from pipeline.ledger import overrides

_GENERAL = "general"  # The form for the keys that are in no section.
_LOG_ROWS = 50


@dataclass(frozen=True, kw_only=True)
class Field:
    key: str
    title: str
    description: str
    widget: Widget
    strings: list[str]  # What the form shows.
    original: str
    configured: str | None  # The config's value in words, if the present value differs from it.
    locked: bool
    problem: str


@dataclass(frozen=True)
class Form:
    name: str
    title: str
    description: str
    state: str  # "On" or "Off", or empty for a section that sends nothing.
    fields: list[Field]


def page(
    ctx: PageContext, posted: MultiDict[str] | None = None, problems: dict[str, str] | None = None
) -> dict[str, Any]:
    """`posted` and `problems` are a refused form, which is shown again as it was typed."""
    posted, problems = posted or MultiDict(), problems or {}
    forms: dict[str, Form] = {}
    for key in setting_keys():
        name = _form_name(key)
        form = forms.setdefault(name, _empty_form(ctx.settings, name))
        form.fields.append(_field(ctx, key, posted, problems.get(key, "")))
    return {
        "forms": forms.values(),
        "opened": ctx.query.get("section", ""),
        "saved": ctx.query.get("saved"),
        "problems": problems,
        "titles": {
            field.key: f"{form.title}: {field.title}" for form in forms.values() for field in form.fields
        },
        "changes": overrides.change_log(ctx.ledger, ctx.community, _LOG_ROWS),
    }


def _form_name(key: str) -> str:
    return key.rpartition(".")[0] or _GENERAL


def _empty_form(settings: CommunitySettings, name: str) -> Form:
    if name == _GENERAL:
        return Form(name, "General", "", "", [])
    section, field = getattr(settings, name), CommunitySettings.model_fields[name]
    switches = [value for key, value in section if key in {"enabled", "send_to"}]
    state = "On" if any(switches) else "Off"
    return Form(name, title_of(name, field), field.description or "", state if switches else "", [])


def _field(ctx: PageContext, key: str, posted: MultiDict[str], problem: str) -> Field:
    field = setting_keys()[key]
    widget = widget_for(key, field)
    value = value_of(ctx.settings, key)
    configured = value_of(configured_settings(ctx.config, ctx.community), key)
    was_posted = editing.ORIGINAL + key in posted
    return Field(
        key=key,
        title=title_of(key, field),
        description=field.description or "",
        widget=widget,
        strings=posted.getall(key, []) if was_posted else widget.show(value),
        original=posted[editing.ORIGINAL + key] if was_posted else editing.original(key, value),
        configured=None if value == configured else widget.describe(configured),
        locked=ctx.config.dashboard.is_locked(key),
        problem=problem,
    )
