"""Tools: typed Python functions that a model may call."""

from __future__ import annotations

import inspect
import numbers
import random
import re
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar, overload

import pydantic
from pydantic.json_schema import GenerateJsonSchema

from onrecord.base.errors import UserError, listed
from onrecord.base.jsonio import Json
from onrecord.base.values import Scalar
from onrecord.store.messages import ToolSpec

F = TypeVar("F", bound=Callable[..., Any])
TIMEOUT = 600.0  # seconds for a call, unless its tool gives another, and to enter or leave an environment
_MARK = "__onrecord_tool__"
_NAME = re.compile(r"[A-Za-z0-9_]{1,64}")  # what every provider accepts


@dataclass
class ToolContext:
    """What a tool may know of its trial. A parameter of this type is filled in, and the model never sees it.

    `id`, `model`, `repeat`, `factors`, `vars` and `hidden` are the trial's. `rng` is a `random.Random` that
    is seeded for this call.

    `state` is a dict of JSON values that the trial's tools share. It is recorded with each result and put
    back when a trial resumes, so keep there whatever one call leaves for the next.

    `env` is the value of the panel's `environment`, or None if it has none.
    """

    id: str
    model: str
    repeat: int
    factors: dict[str, Scalar]
    vars: Json
    hidden: Json
    state: Json
    rng: random.Random  # seeded for this call
    env: Any = None
    charged: float = 0

    def charge(self, amount: float) -> None:
        """Adds to what this call is recorded as having charged."""
        self.charged += checked_charge(amount)


def checked_charge(amount: float) -> float:
    if not isinstance(amount, numbers.Real):
        raise UserError(f"a delivery must charge a number, not {amount!r}")
    return amount


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(*, charged: float = 0, timeout: float = ...) -> Callable[[F], F]: ...
def tool(
    function: F | None = None, /, *, charged: float = 0, timeout: float = TIMEOUT
) -> F | Callable[[F], F]:
    """Marks a function, plain or async, as a tool that a stage can offer under `tools`.

    The model is shown its name, its docstring and its typed parameters. It returns text, or a value that is
    sent as JSON. `@tool(charged=4)` records a charge with each call. A call is given up after `timeout`
    seconds.
    """

    def mark(function: F) -> F:
        setattr(function, _MARK, Tool(function, checked_charge(charged), timeout))
        return function

    return mark if function is None else mark(function)


def tool_of(function: Any) -> Tool:
    found = getattr(function, _MARK, None)
    if not isinstance(found, Tool):
        name = getattr(function, "__name__", function)
        raise UserError(f'"{name}" is not a tool. Write @onrecord.tool above its function.')
    return found


class Malformed(Exception):
    """A call that its tool cannot take. The message is for the model."""


class _WithoutTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class Tool:
    """A function as a model is offered it. Raises UserError for a signature that no schema can describe."""

    def __init__(self, function: Callable[..., Any], charged: float, timeout: float) -> None:
        self.function, self.charged, self.timeout = function, charged, timeout
        if not inspect.isfunction(function) or "self" in inspect.signature(function).parameters:
            raise UserError(
                "a tool must be a plain function. What an object remembers is lost when a trial resumes, "
                "so take a parameter `trial: onrecord.ToolContext` and keep it in `trial.state`."
            )
        self.name = function.__name__
        if not _NAME.fullmatch(self.name):
            raise UserError(f'"{self.name}" cannot name a tool. Use up to 64 of A to Z, digits and _.')
        self._contexts: list[str] = []  # the parameters that take the ToolContext
        self._parameters: list[str] = []
        try:
            self._model = self._arguments_model()
            schema = self._model.model_json_schema(schema_generator=_WithoutTitles)
        except (pydantic.PydanticUserError, NameError) as error:
            cause = re.split(r"\. |\.?\n", str(error))[0]
            raise UserError(
                f"the tool {self.name} has a parameter that JSON cannot describe ({cause}). "
                "Use types such as str, int, bool, list[str] or a Literal. "
                "To see the trial, take a parameter of type onrecord.ToolContext."
            ) from None
        del schema["title"]
        self.spec = ToolSpec(self.name, inspect.getdoc(function) or "", schema)

    def _arguments_model(self) -> type[pydantic.BaseModel]:
        hints = typing.get_type_hints(self.function, include_extras=True)
        fields: dict[str, Any] = {}
        for name, parameter in inspect.signature(self.function).parameters.items():
            named = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
            if not named or name not in hints:
                raise UserError(
                    f'the tool {self.name} cannot describe "{parameter}" to a model. Give each parameter a '
                    "name and a type, like `path: str`, or `trial: onrecord.ToolContext` to see the trial."
                )
            if hints[name] is ToolContext:
                self._contexts.append(name)
                continue
            default = ... if parameter.default is parameter.empty else parameter.default
            # Under an alias, since pydantic keeps names such as `json` and `schema` for itself.
            field = pydantic.Field(alias=name, **_description(hints[name]))
            fields[f"field{len(fields)}"] = (Annotated[hints[name], field], default)
            self._parameters.append(name)
        return pydantic.create_model("Arguments", __config__=pydantic.ConfigDict(extra="forbid"), **fields)

    def bind(self, arguments: Any, context: ToolContext) -> dict[str, Any]:
        """The keyword arguments for a call. Raises Malformed."""
        if not isinstance(arguments, dict):
            raise Malformed(f"the arguments of {self.name} are not a JSON object.")
        try:
            checked = self._model.model_validate(arguments)
        except pydantic.ValidationError as error:
            faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
            raise Malformed(f"wrong arguments for {self.name}. {listed(faults)}.") from None
        bound = {name: value for name, (_, value) in zip(self._parameters, checked, strict=True)}
        return bound | dict.fromkeys(self._contexts, context)


def _description(hint: Any) -> dict[str, Any]:
    """`Annotated[str, "a file's path"]` describes a parameter."""
    texts = [extra for extra in getattr(hint, "__metadata__", ()) if isinstance(extra, str)]
    return {"description": texts[0]} if texts else {}
