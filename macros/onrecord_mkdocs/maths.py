"""Turns TeX into MathML when the site is built, so that a page needs no script, font or other host for it."""

from __future__ import annotations

import functools

import nh3
from markupsafe import Markup

_TAGS = {
    *("math", "mrow", "mi", "mn", "mo", "ms", "mtext", "mspace", "mfrac", "msqrt", "mroot", "mstyle"),
    *("msub", "msup", "msubsup", "munder", "mover", "munderover", "mmultiscripts", "mprescripts"),
    *("mtable", "mtr", "mtd", "mpadded", "mphantom", "menclose"),
}
_ATTRIBUTES = {
    *("display", "displaystyle", "scriptlevel", "mathvariant", "stretchy", "fence", "form", "accent"),
    *("minsize", "maxsize", "lspace", "rspace", "width", "linethickness", "columnalign", "movablelimits"),
}


@functools.lru_cache(maxsize=4096)
def mathml(tex: str, block: bool = False) -> Markup:
    """Gives the MathML for a formula, or the formula as code if it cannot be read.

    The TeX may be anyone's: links, styles and HTML in it are dropped.
    """
    from latex2mathml.converter import convert

    try:
        markup = convert(tex, display="block" if block else "inline")
    except Exception:  # the converter's errors share no base class
        return Markup("<code>{}</code>").format(tex)
    return Markup(nh3.clean(markup, tags=_TAGS, attributes={"*": _ATTRIBUTES}))
