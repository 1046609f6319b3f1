"""Puts the browser's libraries for Markdown and maths among the site's assets, when the package is built.

They come from npm, and are not kept in this repository. Without them a site shows exact text and TeX.
"""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ASSETS = "macros/onrecord_mkdocs/assets"
PACKAGES = ["markdown-it@14.4.1", "@mdit/plugin-tex@0.24.2", "temml@0.14.0"]
FILES = {
    "markdown-it.min.js": "markdown-it/dist/markdown-it.min.js",
    "markdown-it-tex.min.js": "@mdit/plugin-tex/dist/cdn.umd.js",
    "temml.min.js": "temml/dist/temml.min.js",
    "temml.css": "temml/dist/Temml-Local.css",
    "Temml.woff2": "temml/dist/Temml.woff2",
}
LICENCES = "LICENSES.txt"  # its first line names the versions that are in place
_SOURCE_MAP = re.compile(rb"//# sourceMappingURL=\S+\s*\Z")


class BrowserLibraries(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        assets, versions = Path(self.root, ASSETS), " ".join(PACKAGES)
        licences = assets / LICENCES
        build_data["artifacts"] += [f"/{ASSETS}/{name}" for name in (*FILES, LICENCES)]
        if licences.is_file() and licences.read_text("utf-8").startswith(versions + "\n"):
            return
        with tempfile.TemporaryDirectory() as scratch:
            npm = shutil.which("npm")
            options = ["--silent", "--no-audit", "--ignore-scripts", "--prefix", scratch]
            if not npm or subprocess.run([npm, "install", *options, *PACKAGES]).returncode:
                self.app.display_warning("npm could not fetch the libraries that format replies and maths.")
                return
            modules = Path(scratch, "node_modules")
            for name, source in FILES.items():
                (assets / name).write_bytes(_SOURCE_MAP.sub(b"", (modules / source).read_bytes()))
            paths = sorted([*modules.glob("[!@]*/LICENSE*"), *modules.glob("@*/*/LICENSE*")])
            texts = [f"== {path.parent.name}\n\n{path.read_text('utf-8')}" for path in paths]
            licences.write_text("\n\n".join([versions, *texts]), "utf-8")
