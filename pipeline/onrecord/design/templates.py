"""Prompt templates. Values are data: they are filled in, never evaluated."""

import functools
import re
from collections.abc import Mapping
from typing import Any

import jinja2
from jinja2 import meta
from jinja2.sandbox import SandboxedEnvironment

from onrecord.base.values import NUMBER, text_of, typed


def _spelt(value: Any) -> bool:
    """A number kept as text for its spelling, such as 0.50 or 2,5."""
    if not isinstance(value, str) or not isinstance(typed(value), str):
        return False
    return bool(NUMBER.fullmatch(re.sub("[.,]", "", value.strip())))


class _Environment(SandboxedEnvironment):
    """Refuses sums that would silently repeat or join text. Only Jinja's sandbox can see operators."""

    intercepted_binops = frozenset("*+")

    def call_binop(self, context: jinja2.runtime.Context, operator: str, left: Any, right: Any) -> Any:
        for one, other in ((left, right), (right, left)):
            if _spelt(one) and (operator == "*" or not isinstance(other, str) or _spelt(other)):
                raise jinja2.TemplateRuntimeError(
                    f'"{one}" is kept as text for its spelling, so {operator} cannot compute with it. '
                    "Spell it plainly, as 0.5 for 0.50 or 0,5."
                )
        return super().call_binop(context, operator, left, right)


@jinja2.pass_context
def _render_filter(context: jinja2.runtime.Context, text: str) -> str:
    return fill_template(text, context.get_all())


_ENVIRONMENT = _Environment(
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: text_of(value) if isinstance(value, bool) else value,
)
_ENVIRONMENT.filters["render"] = _render_filter
# A replay must give the same prompt, so nothing here may be random.
del _ENVIRONMENT.filters["random"], _ENVIRONMENT.globals["lipsum"]
_compiled = functools.lru_cache(maxsize=1024)(_ENVIRONMENT.from_string)


def fill_template(template: str, variables: Mapping[str, Any]) -> str:
    return _compiled(template).render(variables)


@functools.lru_cache(maxsize=1024)
def names_in(template: str) -> frozenset[str]:
    """The variables that a template reads. Raises jinja2.TemplateSyntaxError."""
    return frozenset(meta.find_undeclared_variables(_ENVIRONMENT.parse(template)))
