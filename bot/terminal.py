"""Making untrusted text safe to print."""


def printable(text: str) -> str:
    """Return the text on one line, with a space in place of each control character."""
    return "".join(character if character.isprintable() else " " for character in text)
