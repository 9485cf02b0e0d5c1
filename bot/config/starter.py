"""The commented config that `updraft init` writes."""

import json
from collections.abc import Sequence
from pathlib import Path

from jinja2 import StrictUndefined, Template
from pydantic import ValidationError

from bot.config.root import Config
from pipeline.errors import UpdraftError

_TEMPLATE = Path(__file__).with_name("starter.toml.j2")


def starter_config(
    *,
    instance: str = "",
    communities: Sequence[str] = (),
    operator: str = "",
    api_access_approved: bool = False,
    training_permitted: bool = False,
    data_dir: str = "",
) -> str:
    """Return the text of a config for one forum. Raise UpdraftError if a value would make it invalid."""
    stated = {"operator": operator, "training_permitted": training_permitted}
    sections: dict[str, object] = {name: {} for name in communities}
    if instance:
        url = instance if "://" in instance else f"https://{instance}"
        given = {"instance": stated | {"url": url}, "communities": sections}
    else:
        given = {"reddit": stated | {"api_access_approved": api_access_approved}, "subreddits": sections}
    try:
        config = Config.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        where = "".join(f"{key}: " for key in problem["loc"][-1:])
        raise UpdraftError(f"{where}{problem['msg'].removeprefix('Value error, ')}.") from None
    headings = [config.section_of(name) for name in config.followed]
    template = Template(
        _TEMPLATE.read_text(encoding="utf-8"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    text: str = template.render(config=config, data_dir=data_dir, headings=headings, toml=_toml_value)
    return text


def _toml_value(value: str | bool) -> str:
    return json.dumps(value, ensure_ascii=False)
