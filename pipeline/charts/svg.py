"""Elements, with every attribute and text escaped."""

from markupsafe import Markup, escape


def tag(name: str, classes: str = "", /, *children: str, **attributes: object) -> Markup:
    """Return an element. An underscore in an attribute's name becomes a hyphen."""
    given = {"class": classes, **attributes} if classes else attributes
    pairs = "".join(f' {key.replace("_", "-")}="{escape(value)}"' for key, value in given.items())
    return Markup(f"<{name}{pairs}>{''.join(map(escape, children))}</{name}>")


def css_percent(fraction: float) -> str:
    return f"{100 * fraction:.2f}%"


def svg_image(label: str, height_px: int, *children: str) -> Markup:
    return tag("svg", "", *children, role="img", aria_label=label, width="100%", height=height_px)


def empty_chart() -> Markup:
    return tag("p", "chart-blank", "Nothing to draw yet.")
