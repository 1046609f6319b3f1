"""`mkdocs serve`, in a process of its own."""

import contextlib
import os
import socket
import subprocess
import sys
import time
import urllib.request
from types import SimpleNamespace


@contextlib.contextmanager
def serving(root):
    """Gives the server's `url`, and `page_with`, which waits until a page holds some words."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"

    def page_with(path, words):
        page, deadline = "", time.monotonic() + 60
        while words not in page:
            assert server.poll() is None and time.monotonic() < deadline, page
            time.sleep(0.1)
            with contextlib.suppress(OSError), urllib.request.urlopen(f"http://{address}/{path}") as reply:
                page = reply.read().decode()
        return page

    command = [sys.executable, "-m", "mkdocs", "serve", "--quiet", "--dev-addr", address]
    with subprocess.Popen(command, cwd=root, env={**os.environ, "NO_MKDOCS_2_WARNING": "1"}) as server:
        try:
            page_with("", "<html")
            yield SimpleNamespace(url=f"http://{address}/", page_with=page_with)
        finally:
            server.terminate()
