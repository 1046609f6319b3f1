"""All that onrecord needs of mkdocs-macros.

By itself that plugin publishes a macro's traceback and exits 0. So the checker renders each page, from the
plugin's public hooks, and leaves the plugin an empty one. Only titles have no hook: see `render_with`.
"""

from typing import Any

import jinja2

from onrecord.verify.checker import Checker
from onrecord.verify.pages import MACRO_CALL, PageReader


class MacrosPlugin:
    """With `only_where_called`, braces are only text on a page that calls none of our macros."""

    reader: PageReader  # of the page that is being built

    def __init__(self, plugin: Any, only_where_called: bool) -> None:
        self._plugin, self._only_where_called = plugin, only_where_called
        self.environment: jinja2.Environment = plugin.env
        self._rendered = ""

    def runs_on(self, page: Any) -> bool:
        """Whether a page's macros are to run, by its front matter and the plugin's own options."""
        wanted = page.meta.get("render_macros")
        if self._only_where_called and not MACRO_CALL.search(page.file.content_string):
            return wanted is True
        by_default = self._plugin.config["render_by_default"] or self._plugin.force_page_rendering(
            page.file.src_path
        )
        return wanted is not False and bool(by_default or wanted is True)

    def render_with(self, checker: Checker) -> None:
        plugin = self._plugin
        # These are for a user's own macro that calls `env.render`.
        plugin.register_macros(
            {name: macro for name, macro in checker.runner.macros.items() if name not in plugin.macros}
        )
        # The user's own hooks come before the first of these and after the second, as they would anyway.
        plugin.pre_macro_functions.append(self._before)
        plugin.post_macro_functions.insert(0, self._after)
        # The one patch. The plugin would render a title itself, and take `{#id}` in it for a comment.
        plugin.has_j2 = lambda title: False

    def _before(self, plugin: Any) -> None:
        page, self._rendered = plugin.page, plugin.markdown
        plugin.markdown = ""
        # The plugin would raise at this obsolete key, which does nothing.
        page.meta.pop("ignore_macros", None)
        if self.runs_on(page):
            variables = {**plugin.variables, **page.meta}
            self._rendered = self.reader.render(self._rendered, variables)
            if self.environment.variable_start_string in str(page.title or ""):
                page.title = self.reader.render_title(page.title, variables)

    def _after(self, plugin: Any) -> None:
        plugin.markdown = self._rendered
