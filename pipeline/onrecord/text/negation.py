"""Words that reverse a sentence's meaning, so that adding or dropping one is never a small change."""

import re

_NEGATION = re.compile(
    r"\b(?:not|no|never|none|nor|neither|nothing|nobody|nowhere|without|cannot|hardly|scarcely|unable|unless)\b"
    r"|n['’]t\b|\b(?:nichts?|kein(?:e[mnrs]?)?|nie|niemals|niemand|ohne|niet|geen|nooit"
    r"|pas|jamais|rien|aucune?|sans|nunca|jamás|nada|nadie|ning[uú]n[oa]?|tampoco|não|nenhuma?|non|nessun[oa]?"
    r"|inte|ikke|не|нет|ни|никогда|без|нельзя)\b(?!-)"
    r"|不(?![同过過断斷仅僅])|[没沒]|[无無]法|[并並]非|ない|ません|なかっ|[않없못]",
    re.IGNORECASE,
)


def negations(text: str) -> list[str]:
    """The negations in a text, in English and about a dozen other languages."""
    return [word.lower().replace("’", "'") for word in _NEGATION.findall(text)]
