"""One model's endpoint, through the openai client. One call is one attempt: nothing retries unseen."""

from __future__ import annotations

import asyncio
import json
import socket
import urllib.request
from collections.abc import AsyncIterator
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, TypeVar, cast
from urllib.parse import urlsplit

from onrecord.base.errors import UserError
from onrecord.base.jsonio import Json, dumps, map_strings
from onrecord.collect.keys import environment_headers
from onrecord.design.schema import Model, Server
from onrecord.dialects.apis import DIALECTS
from onrecord.dialects.errors import Failure, Kind, from_status
from onrecord.dialects.ollama import check_context
from onrecord.dialects.replies import rejection, reply_from
from onrecord.dialects.servers import server_of, urls_of
from onrecord.dialects.streams import Stream

if TYPE_CHECKING:
    import httpx2

T = TypeVar("T")
_HEADERS = {
    "User-Agent": "onrecord",
    "Accept": "application/json",
    "Accept-Encoding": "identity",
    "Content-Type": "application/json",
}
_SHORTEST_KEY = 8  # anything shorter is a placeholder, and scrubbing it would alter replies
_HIDDEN_KEY = "[key removed]"
_MOST_BYTES = 64_000_000  # of one reply. A stream of 128,000 tokens takes about half of this
_MOST_ERROR_BYTES = 1_000_000
_KEPT_START = 4000  # bytes of a reply that is too large
_STREAM_TIMEOUTS = 10  # a whole stream may take this many times `timeout`


def check_reachable(alias: str, model: Model) -> None:
    for url in urls_of(model):
        parts = urlsplit(url)
        if parts.scheme in urllib.request.getproxies() and not urllib.request.proxy_bypass(parts.netloc):
            continue  # only a request can tell
        try:
            socket.create_connection(
                (parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)), 10
            ).close()
        except OSError as error:
            raise UserError(
                f"cannot reach {url} for model {alias} ({error.strerror or error}). Start the server, "
                "or give its address with --base-url. Nothing was sent."
            ) from None


class Endpoint:
    def __init__(self, model: Model, key: str | None, concurrency: int) -> None:
        import httpx2
        import openai

        self.model = model
        self.server = server_of(model)
        self.dialect = DIALECTS[model.api]
        self.urls = urls_of(model)
        self._secrets = (
            {key, json.dumps(key)[1:-1], key.replace("/", "\\/")}
            if key and len(key) >= _SHORTEST_KEY
            else set()
        )
        self._key = key or "none"
        self._headers: dict[httpx2.URL, list[tuple[bytes, bytes]]] = {}
        limits = httpx2.Limits(max_connections=concurrency, max_keepalive_connections=concurrency)
        self._client = openai.AsyncOpenAI(
            api_key=self._key,
            base_url=self.urls[0],
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=min(model.timeout, 30)),
            http_client=openai.DefaultAioHttpClient(
                limits=limits,
                follow_redirects=False,
                event_hooks={"request": [self._set_headers], "response": [self._raise_for_status]},
            ),
        )

    async def _set_headers(self, request: httpx2.Request) -> None:
        """Replaces all the client's own, since it adds what it finds in the environment."""
        import httpx2

        if request.url not in self._headers:
            headers = httpx2.Headers(_HEADERS | self.dialect.headers(self.server, self._key))
            headers.update(
                {"Host": request.url.netloc.decode("ascii"), **environment_headers(str(request.url))}
            )
            self._headers[request.url] = headers.raw
        length = request.headers["Content-Length"].encode()
        request.headers = httpx2.Headers([*self._headers[request.url], (b"Content-Length", length)])

    async def _raise_for_status(self, response: httpx2.Response) -> None:
        """Reads an error here, since the client would read all of it, however long."""
        import openai

        if response.is_success:
            return
        data = bytearray()
        async for piece in response.aiter_bytes():
            data += piece
            if len(data) > _MOST_ERROR_BYTES:
                break
        failure = from_status(response.status_code, self._text(data), response.headers)
        raise openai.OpenAIError from failure  # the only kind of error that the client lets through

    async def close(self) -> None:
        await self._client.close()

    async def send(self, body: Json, replica: int, continuing: bool) -> Json:
        """The raw reply, or the rejection that stands for one. Raises Failure."""
        try:
            raw = await self._post(self.dialect.url(self.server, self.urls[replica], continuing), body)
            if self.server is Server.OLLAMA:
                check_context(self.model, body, raw)
        except Failure as failure:
            failure.message, failure.body = self.without_key(failure.message), self.without_key(failure.body)
            if failure.kind is Kind.FINAL:
                return rejection(failure.status, failure.body)
            raise
        served = raw.get("model")
        # llama.cpp names the weights by their path.
        if isinstance(served, str) and ("/" in served or "\\" in served) and PureWindowsPath(served).anchor:
            raw["model"] = PureWindowsPath(served).name
        # Looked for after parsing, since JSON escapes and a stream's pieces can both hide it.
        return self.without_key(raw)

    def without_key(self, value: T) -> T:
        return cast(T, map_strings(value, self._scrub)) if self._secrets and value else value

    def _scrub(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, _HIDDEN_KEY)
        return text

    def _text(self, data: bytes | bytearray) -> str:
        return self._scrub(data.decode("utf-8", "replace"))

    async def _post(self, url: str, body: Json) -> Json:
        import aiohttp
        import httpx2
        import openai

        stream = Stream(self.dialect)
        response = None
        try:
            async with asyncio.timeout(self.model.timeout) as deadline:
                # Sent as ASCII bytes, because the client's own encoder cannot write a lone surrogate.
                response = await self._client.post(
                    url, cast_to=httpx2.Response, content=dumps(body).encode("ascii"), stream=True
                )
                assert isinstance(response, httpx2.Response)
                if self.model.stream and "event-stream" in response.headers.get("content-type", ""):
                    return await self._streamed(response, stream, deadline)
                return reply_from(self._text(b"".join([data async for data in self._bounded(response)])))
        except (openai.OpenAIError, httpx2.HTTPError, aiohttp.ClientError, OSError) as error:
            if isinstance(error.__cause__, Failure):
                raise error.__cause__ from None
            if stream.finished:  # only the token counts were lost, and the reply must not be asked again
                return stream.reply()
            kind, message = self._diagnose(error)
            if response is not None and self.model.stream:
                raise stream.broken(kind, message) from None
            raise Failure(kind, message) from None
        finally:
            if isinstance(response, httpx2.Response):
                await response.aclose()

    async def _streamed(self, response: httpx2.Response, stream: Stream, deadline: asyncio.Timeout) -> Json:
        """Each piece of the reply puts the deadline off, up to a limit for the whole."""
        clock, longest = asyncio.get_running_loop().time, self.model.timeout * _STREAM_TIMEOUTS
        last_moment = clock() + longest
        async for data in self._bounded(response):
            if stream.feed(data):
                deadline.reschedule(clock() + self.model.timeout)
            if clock() > last_moment and not stream.finished:
                raise stream.broken(Kind.TIMEOUT, f"the stream was still going after {longest:g} s")
            if clock() > last_moment:
                break
        return stream.reply()

    async def _bounded(self, response: httpx2.Response) -> AsyncIterator[bytes]:
        size, start = 0, b""
        async for data in response.aiter_bytes():
            size += len(data)
            if len(start) < 2 * _KEPT_START:
                start += data[: 2 * _KEPT_START]
            if size > _MOST_BYTES:
                message = f"the reply is over the limit of {_MOST_BYTES / 1e6:g} MB. Lower max_tokens"
                raise Failure(Kind.TOO_LARGE, message, 200, body=self._text(start)[:_KEPT_START])
            yield data

    def _diagnose(self, error: BaseException) -> tuple[Kind, str]:
        import aiohttp

        causes = [error]
        while cause := causes[-1].__cause__:
            causes.append(cause)
        if any(isinstance(cause, aiohttp.ClientSSLError) for cause in causes):
            return Kind.UNREACHABLE, "no secure connection could be made. Check https and the certificate"
        if any(isinstance(cause, aiohttp.ClientConnectorError) for cause in causes):
            return Kind.UNREACHABLE, "the server could not be reached"
        if any(isinstance(cause, TimeoutError) for cause in causes):
            return Kind.TIMEOUT, f"no reply within {self.model.timeout:g} s"
        return Kind.CONNECTION, f"the connection broke ({type(causes[-1]).__name__})"
