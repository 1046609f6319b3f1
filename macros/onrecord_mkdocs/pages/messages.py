"""The former name of pages/transcript.py."""

from onrecord_mkdocs.pages.transcript import messages_html

messages = messages_html
