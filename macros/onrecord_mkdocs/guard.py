"""A Markdown extension that stops any build in which the onrecord plugin is not running.

Zensical reads mkdocs.yml, drops the plugins that it does not know, and would publish every page unchecked. It
does load Markdown extensions. The plugin takes this one out of the configuration before any page is read.
"""

from markdown import Extension, Markdown
from markdown.preprocessors import Preprocessor

MESSAGE = (
    "onrecord's plugin is not running, so this site would be published with nothing checked. Zensical "
    "drops the plugin: build with `mkdocs build` or `properdocs build`. If you are using one of those, the "
    "plugin is disabled or missing from `plugins:`. To publish unchecked on purpose, delete "
    "onrecord_mkdocs.guard from `markdown_extensions:`."
)


class Guard(Extension, Preprocessor):
    def extendMarkdown(self, md: Markdown) -> None:
        md.preprocessors.register(self, "onrecord_guard", 1000)

    def run(self, lines: list[str]) -> list[str]:
        raise RuntimeError(MESSAGE)


makeExtension = Guard
