"""What `plan` prints."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import typer

from onrecord.base.errors import listed, plural, require_known
from onrecord.base.values import text_of
from onrecord.cli.common import indented, say, say_table, warn
from onrecord.collect import fit, preflight
from onrecord.collect.contrasts import contrasts
from onrecord.collect.pilots import retired_pilots
from onrecord.collect.play import Ending
from onrecord.collect.rehearse import Preview, first_trials, preview
from onrecord.collect.replay import PendingRequest
from onrecord.collect.spending import CHARS_PER_TOKEN, cost_of
from onrecord.collect.toolchanges import changed_tools
from onrecord.design.parsers import OwnParser
from onrecord.design.plan import Planned
from onrecord.design.schema import Panel
from onrecord.dialects.servers import token_cap, why_no_continuing
from onrecord.score.library import AuditedStudy
from onrecord.score.power import detectable_effects

_FEW = 3
_MANY_LEVELS = 8


@dataclass(frozen=True)
class _PanelPlan:
    name: str
    panel: Panel
    conditions: list[Planned]
    previews: dict[str, list[Preview]]  # for each model, of each condition

    @property
    def first(self) -> list[Preview]:
        return next(iter(self.previews.values()))

    @property
    def trials(self) -> int:
        """How many trials each model plays."""
        return len(self.conditions) * self.panel.repeats

    @property
    def requests(self) -> int:
        """How many requests each model's trials send, with those of their seats."""
        return sum(len(seen.questions) for seen in self.first) * self.panel.repeats

    def put_to(self, alias: str) -> Iterator[PendingRequest]:
        """The questions of one repeat that go to a model, in its own trials or in a seat."""
        for model, previews in self.previews.items():
            for seen in previews:
                yield from (asked for asked in seen.questions if (asked.request.model or model) == alias)


def _plan_of(study: AuditedStudy, name: str, conditions: list[Planned]) -> _PanelPlan:
    panel = study.design.panels[name]
    previews = {
        model: preview(study, (trial._replace(model=model) for trial in conditions)) for model in panel.models
    }
    plan = _PanelPlan(name, panel, conditions, previews)
    for trial, seen in zip(conditions, plan.first, strict=True):
        if seen.played.ending is Ending.RAISED:
            raise study.document.error(
                ("panels", name), f"in condition {_words(trial)}: {seen.played.message}"
            )
    for alias, model in study.design.models.items() if panel.episode else ():  # whose prefills are in no rule
        for prefix in filter(None, (question.request.prefix for question in plan.put_to(alias))):
            if why := why_no_continuing(model, prefix["channel"]):
                raise study.document.error(
                    ("models", alias), f"panel {name} cannot run on model {alias}: {why}"
                )
    return plan


def print_plan(study: AuditedStudy, only: list[str], everything: bool, as_json: bool) -> None:
    preflight.check_design(study)
    require_known("panel", only, study.written.panels)
    retired = retired_pilots(study)
    closed = [name for name, panel in study.design.panels.items() if panel.is_closed]
    planned = [name for name in only or study.design.panels if name not in retired + closed]
    trials = [trial for trial in study.trials if trial.panel in planned]
    unfinished = [trial for trial in trials if not trial.finished]
    fit.check_settings(study, study.design, preflight.models_asked(study, unfinished))
    firsts = first_trials(study)
    plans = [_plan_of(study, name, [t.planned for t in firsts if t.panel == name]) for name in planned]
    total = sum(plan.trials * len(plan.panel.models) for plan in plans)
    if as_json:
        panels = {
            p.name: {
                "conditions": len(p.conditions),
                "repeats": p.panel.repeats,
                "models": p.panel.models,
                "trials_per_model": p.trials,
                "requests_per_model": p.requests,
            }
            for p in plans
        }
        print(json.dumps({"trials": total, "panels": panels}, indent=2))
        return
    say(f"{study.name}: {study.design.title}")
    matched = [_say_panel(study, plan, everything) for plan in plans]
    _say_totals(study, plans, total)
    for line in detectable_effects(study):
        say(line)
    for name in closed:
        say(f"Panel {name} is {'withdrawn' if study.panel(name).withdrawn else 'stopped'}.")
    for change in study.changes.amendments if study.is_frozen else ():
        say(f"The next run records an amendment: {change}.")
    caveats = fit.model_caveats(study.design, preflight.models_asked(study, trials))
    for alias, text in caveats + changed_tools(study, unfinished):
        warn(f"warning: model {alias}: {text}")
    if not all(matched):
        raise typer.Exit(1)


def _words(trial: Planned) -> str:
    return (
        ", ".join(f"{name}={text_of(level)}" for name, level in trial.condition.factors.items())
        or "(no factors)"
    )


def _stage_words(question: PendingRequest) -> str:
    words = f"stage {question.stage}"
    if question.request.seat:
        words += f", asked of the seat {question.request.seat} (model {question.model})"
    for tool in question.tools:
        description = tool.description.partition("\n")[0]
        words += f"\n     tool {tool.name}({', '.join(tool.parameters['properties'])}): {description}"
    return words


def _say_panel(study: AuditedStudy, plan: _PanelPlan, everything: bool) -> bool:
    panel = plan.panel
    say(f"\n== panel {plan.name}" + (f": {panel.title}" if panel.title else ""))
    for factor, levels in panel.factors.items():
        say(f"{factor}: {listed((text_of(level.name) for level in levels), 10**6 if everything else 12)}")
    for trial, seen in list(zip(plan.conditions, plan.first, strict=True))[: None if everything else 1]:
        say(f"\nPrompts of {_words(trial)}:")
        for question in seen.questions:
            for message in question.request.new_messages:
                origin = "" if message.origin == "prompt" else f" ({message.origin})"
                calls = "".join(f"\n  calls {call.name}({call.arguments})" for call in message.calls)
                say(indented(f"{message.role}{origin}: {message.content}{calls}", "  "))
            if prefix := question.request.prefix:
                say(indented(f"assistant (supplied, unfinished): {prefix['content']}", "  "))
            say(f"  -> {_stage_words(question)}")
    for name, rule in panel.stages.items():
        has_more = panel.episode or name != list(panel.stages)[-1]
        if isinstance(rule.parser, OwnParser) and not rule.parser.example and has_more:
            warn(
                f"warning: this plan may stop at stage {name}, and count no later requests. "
                "Give its `parse` an `example`: a reply that passes."
            )
    return _say_contrasts(study, plan, everything) if plan.conditions else True


def _say_contrasts(study: AuditedStudy, plan: _PanelPlan, everything: bool) -> bool:
    sound = True
    unit = plan.panel.unit or study.design.unit
    has_tools = any(question.tools for seen in plan.first for question in seen.questions)
    seen: Counter[str] = Counter()
    for contrast in contrasts(study, plan.conditions):
        name = f"{contrast.factor} {contrast.levels[0]} against {contrast.levels[1]}"
        seen[contrast.factor] += 1
        if contrast.stray and contrast.factor not in unit:  # units are meant to have draws of their own
            sound = False
            if seen[contrast.factor] > _FEW and not everything:
                continue
            warn(f"error: in panel {plan.name}, {name}: the prompts also differ where the factor does not.")
            warn(indented("\n".join(contrast.stray)))
            warn(indented(_advice_on_draws(plan.panel, unit), "  "))
        elif not contrast.differences:
            if not has_tools:  # a factor may act through a tool's results alone
                warn(
                    f"warning: in panel {plan.name}, {name}: some matched prompts are the same. "
                    "Does a step use the factor?"
                )
        elif everything or seen[contrast.factor] <= _FEW:
            say(
                f"\nMatched prompts differ only here, [-{contrast.levels[0]}-]{{+{contrast.levels[1]}+}} "
                f"of {contrast.factor}:"
            )
            say(indented("\n".join(contrast.differences), "  "))
    if plan.panel.seeds == "shared" and plan.first[0].played.drew and (items := _items(plan.panel, unit)):
        warn(
            f"warning: in panel {plan.name}, `seeds: shared` gives every {items[0]} the same draws from "
            f"episode.rng, so a shuffle puts every key in one place. Use {_rng_for(items)}."
        )
    return sound


def _items(panel: Panel, unit: tuple[str, ...]) -> list[str]:
    """The factors that stand for a panel's items: its unit, or else one that has many levels."""
    named = [factor for factor in unit if factor in panel.factors]
    return named or [factor for factor, levels in panel.factors.items() if len(levels) >= _MANY_LEVELS][:1]


def _rng_for(factors: list[str]) -> str:
    return f"episode.rng_for({', '.join(map(json.dumps, factors))})"


def _advice_on_draws(panel: Panel, unit: tuple[str, ...]) -> str:
    items = _items(panel, unit) or list(panel.factors)[:1]
    return (
        f"A random draw differs. Draw from {_rng_for(items)} in place of episode.rng: the trials of one "
        f"{items[0]} then share their draws, and each {items[0]} has its own. "
        'With "repeat" as a further argument, each repeat draws afresh.'
    )


def _say_totals(study: AuditedStudy, plans: list[_PanelPlan], total: int) -> None:
    say()
    rows: list[list[object]] = [
        ["panel", "conditions", "repeats", "trials a model", "requests a model", "models", ""]
    ]
    for plan in plans:
        counts = [len(plan.conditions), plan.panel.repeats, plan.trials, plan.requests]
        rows.append([plan.name, *counts, ", ".join(plan.panel.models), _kind(plan.panel)])
    say_table(rows)
    say()
    main = [plan for plan in plans if not _kind(plan.panel)]
    for alias in study.written.models:
        trials = sum(plan.trials for plan in main if alias in plan.panel.models)
        requests = sum(plan.panel.repeats for plan in main for _ in plan.put_to(alias))
        line = f"model {alias}: {plural(trials, 'trial')}, {plural(requests, 'request')}"
        if more := sum(plan.trials for plan in plans if alias in plan.panel.models) - trials:
            line += f", and {plural(more, 'trial')} in pilots or behind gates"
        say(line + (f"; {_cost(study, alias, plans)}" if study.design.models[alias].price else ""))
    say(f"{plural(total, 'trial')} in all.")
    if any(question.tools for plan in plans for seen in plan.first for question in seen.questions):
        say(
            "Each round of tool calls adds a request. A cost allows for every round, but not for the results."
        )


def _kind(panel: Panel) -> str:
    if panel.pilot:
        return "pilot"
    return "waits for gates" if panel.needs else ""


def _cost(study: AuditedStudy, alias: str, plans: list[_PanelPlan]) -> str:
    """Prompts are counted at four characters a token, and every reply at its cap."""
    tokens_in = tokens_out = 0.0
    for plan in plans:
        carried: dict[str | None, int] = {}  # the tokens of each seat's earlier replies
        for question in plan.put_to(alias):
            cap, rule, seat = token_cap(question.request.settings), question.rule, question.request.seat
            if cap is None:
                return "set max_tokens for a cost estimate"
            if not question.request.parent:
                carried[seat] = 0
            for _ in range(rule.max_rounds if rule.tools and not rule.by_hand else 1):
                tokens_in += (question.size / CHARS_PER_TOKEN + carried[seat]) * plan.panel.repeats
                tokens_out += cap * plan.panel.repeats
                carried[seat] += cap
    cost = cost_of(study.design.models[alias], tokens_in, tokens_out)
    return f"estimated cost up to {cost:.4g} ({tokens_in:,.0f} tokens in, {tokens_out:,.0f} out)"
