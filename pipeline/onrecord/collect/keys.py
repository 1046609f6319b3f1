"""Decides which key and which headers from the environment a server may be sent."""

import os
from urllib.parse import urlsplit

from onrecord.base.errors import UserError
from onrecord.design.schema import Model, Server
from onrecord.dialects.servers import SERVERS, server_at, urls_of

_OPENAI_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


def _same_origin(url: str, other: str | None) -> bool:
    return other is not None and urlsplit(url)[:2] == urlsplit(other)[:2]


def key_for(alias: str, model: Model) -> str | None:
    """A provider's usual variable is read for its own address only. Other servers get the one named."""
    urls = urls_of(model)
    habits = SERVERS[server_at(urls[0])]
    official = all(_same_origin(url, habits.url) for url in urls)
    variable = model.api_key_env or (habits.key_variable if official else None)
    if variable is None:
        return None
    key = os.environ.get(variable, "").strip()
    if not key:
        other = "" if model.api_key_env else " For another endpoint, set base_url or pass --base-url."
        raise UserError(f"model {alias} needs a key, and {variable} is not set. Set it and run again.{other}")
    if not (key.isascii() and key.isprintable()):
        raise UserError(f"{variable} holds characters that no key has. Copy the key again.")
    return key


def moved_to(model: Model, urls: tuple[str, ...]) -> Model:
    """The model at other addresses. A key that was named for a provider's own address stays behind."""
    own = model.base_url[0] if model.base_url else None
    hosted = own is not None and (SERVERS[server_at(own)].url or server_at(own) is Server.AZURE)
    if hosted and not all(_same_origin(url, own) for url in urls):
        return model.model_copy(update={"base_url": urls, "api_key_env": None})
    return model.model_copy(update={"base_url": urls})


def environment_headers(url: str) -> dict[str, str]:
    """The headers of the openai client's variables that are meant for this address.

    The client itself would send them to any server. OPENAI_CUSTOM_HEADERS is meant for the gateway
    that OPENAI_BASE_URL names, or without one for OpenAI.
    """
    official, headers = SERVERS[Server.OPENAI].url, {}
    if _same_origin(url, official):
        headers = {name: os.environ[key] for name, key in _OPENAI_ACCOUNT.items() if os.environ.get(key)}
    if _same_origin(url, os.environ.get("OPENAI_BASE_URL") or official):
        for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines():
            name, colon, value = line.partition(":")
            if colon:
                headers[name.strip()] = value.strip()
    return headers
