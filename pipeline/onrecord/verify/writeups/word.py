"""Reads Word files. Mammoth turns one into HTML, with its footnotes and with tracked changes accepted."""

import re
from pathlib import Path

import mammoth

from onrecord.base.errors import UserError
from onrecord.verify.writeups.documents import Document
from onrecord.verify.writeups.transcribing import extracted
from onrecord.verify.writeups.webpage import HtmlReader

# The styles that Word, LibreOffice and Pandoc give to block quotations and to code.
_QUOTE_STYLES = ("Quote", "Intense Quote", "Quotations", "Block Quotation", "Block Text")
_CODE_STYLES = ("Source Code", "Preformatted Text", "HTML Preformatted")
_STYLE_MAP = "\n".join(
    [f"p[style-name='{name}'] => blockquote > p:fresh" for name in _QUOTE_STYLES]
    + [f"p[style-name='{name}'] => pre:separator('\\n')" for name in _CODE_STYLES]
)
_NOTE_MARK = re.compile(r'<sup><a href="#(?:foot|end)note-.*?</sup>|<a href="#\w+note-ref-\d+">↑</a>')


def documents(path: Path) -> list[Document]:
    try:
        with path.open("rb") as file:
            converted = mammoth.convert_to_html(
                file,
                style_map=_STYLE_MAP,
                include_embedded_style_map=False,
                convert_image=mammoth.images.img_element(lambda _: {}),
            )
    except Exception as error:  # a damaged file raises whatever its zip or XML reader does
        message = f"this is not a Word file that can be read ({error}). Save it again, with no password."
        raise UserError(message, path) from None
    page = HtmlReader(_NOTE_MARK.sub("", converted.value))
    # An equation is left out as a picture is.
    equations = sum("oMath" in warning.message for warning in converted.messages)
    return [extracted(path, page.printer.units, page.pictures + equations)]
