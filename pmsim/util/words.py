"""Small changes to words."""


def capital(text: str) -> str:
    """Return it with a capital first. Unlike `str.capitalize`, this leaves the rest as it is."""
    return text[0].upper() + text[1:]
