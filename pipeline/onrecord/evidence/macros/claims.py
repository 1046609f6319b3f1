"""Claims over trials. One that stops being true fails the build and names a counterexample."""

from collections.abc import Iterable, Sequence
from typing import Any

from onrecord.base.errors import UserError, listed, plural
from onrecord.base.values import text_of
from onrecord.evidence.kinds import Claim, Group, TrialSet
from onrecord.evidence.macros.base import Context, Selection, Where, macro, merged, names, selected
from onrecord.evidence.macros.expect import check_expected
from onrecord.evidence.macros.rates import split_by_outcome
from onrecord.evidence.wording import Words
from onrecord.score.filters import describe
from onrecord.score.selection import Trials, check_denominator
from onrecord.score.trial import Trial

_CHECKED = "This claim is checked against every one of these trials whenever the site is built."
_OF_VALID = 'To claim it of valid outcomes only, pass of="valid".'


def _claim(
    word: str, selection: Selection, outcome: dict[str, Any], of: str, text: str | None, expect: Any
) -> Claim:
    trials, split, _ = split_by_outcome(selection, outcome, of)
    count, wrong = split.n(of), split.misses if word == "all" else split.hits
    claim = f'the claim "{word} of {trials.description} have {describe(outcome)}"'
    if wrong:
        raise UserError(f"{claim} is false. {_examples(trials, wrong, outcome)}")
    if split.missing and of == "assigned":
        unknown = listed((f"{trial.id} ({why})" for trial, why in split.missing.items()), 3)
        raise UserError(f"{claim} cannot be made: there is no valid outcome for {unknown}. {_OF_VALID}")
    check_expected(count, expect)
    words = f"all {count:,}" if word == "all" else f"none of the {count:,}"
    return Claim(count, text or words, TrialSet.divided(trials, split, outcome, of, _CHECKED))


def _examples(trials: Trials, wrong: Sequence[Trial], outcome: dict[str, Any]) -> str:
    fields = [trials.field(name) for name in outcome]
    rows = (f"{t.id} ({', '.join(f'{f.name}: {text_of(f.get(t))[:40]}' for f in fields)})" for t in wrong)
    return f"{'Counterexamples' if len(wrong) > 1 else 'Counterexample'}: {listed(rows, 3)}."


@macro
def all_of(
    context: Context,
    selection: Selection,
    where: Where = None,
    /,
    *,
    of: str = "assigned",
    text: str | None = None,
    expect: Any = None,
    **outcome: Any,
) -> Claim:
    """Claims that every trial has the outcome, and prints "all 16", or else `text`.

    It fails the build on a counterexample, and on a trial with no valid outcome unless `of="valid"`.
    """
    return _claim("all", selection, merged(where, outcome), of, text, expect)


@macro
def none_of(
    context: Context,
    selection: Selection,
    where: Where = None,
    /,
    *,
    of: str = "assigned",
    text: str | None = None,
    expect: Any = None,
    **outcome: Any,
) -> Claim:
    """Claims that no trial has the outcome, and prints "none of the 16". It fails as `all_of` does."""
    return _claim("none", selection, merged(where, outcome), of, text, expect)


@macro
def exactly(
    context: Context,
    number: int,
    selection: Selection,
    where: Where = None,
    /,
    *,
    of: str = "assigned",
    text: str | None = None,
    **outcome: Any,
) -> Claim:
    """Claims that just this many trials have the outcome, and prints "4 of the 16", or else `text`."""
    outcome = merged(where, outcome)
    trials, split, _ = split_by_outcome(selection, outcome, of)
    if split.k != number:
        which = f": {listed((trial.id for trial in split.hits), 8)}" if split.hits else ""
        raise UserError(
            f"the claim of exactly {number} with {describe(outcome)} is false. "
            f"{trials.description} has {split.k}{which}."
        )
    behind = TrialSet.divided(trials, split, outcome, of, _CHECKED)
    return Claim(number, text or f"{number:,} of the {split.n(of):,}", behind)


def matched(
    trials: Trials, across: str, on: Sequence[str], measured: Iterable[str]
) -> tuple[list[str], list[list[Trial]]]:
    """The levels of `across`, and the sets of trials that differ in it alone, in the order of the levels.

    They may also differ in the `measured` columns, which are factors too if the trials were imported.
    """
    field = trials.field(across)
    levels = [text_of(level) for (level,) in trials.groups([across])]
    if len(levels) < 2:
        raise UserError(f'"{across}" has one level in {trials.description}, so there is nothing to pair.')
    factors = dict.fromkeys(name for trial in trials for name in trial.factors)
    free = {field.name, *(trials.field(name).name for name in measured if trials[0].source)}
    keys = list(on) or [name for name in ("study", "panel", "model", "repeat", *factors) if name not in free]
    sets = []
    for group in trials.groups(keys).values():
        members = {text_of(field.get(trial)): trial for trial in group}
        if len(group) != len(levels) or len(members) != len(levels):
            raise UserError(
                f'trial {group[0].id} does not have exactly one match at each level of "{across}". '
                f"Trials were matched on: {listed(keys, 20)}. "
                "Narrow the selection, or name the columns to match on with on=[...]."
            )
        sets.append([members[level] for level in levels])
    return levels, sets


@macro
def identical(
    context: Context,
    selection: Selection,
    *,
    across: str,
    show: str,
    on: Sequence[str] = (),
    of: str = "assigned",
    text: str | None = None,
    expect: Any = None,
) -> Claim:
    """Claims that the column `show` is the same at every level of `across`, and prints "all 8 pairs".

    Trials match when they share panel, model, repeat and every other factor, or else the columns in `on`.
    """
    trials = selected(selection)
    check_denominator(of)
    levels, sets = matched(trials, across, names(on), [show])
    field, whole = trials.field(show), []
    missing: dict[Trial, str] = {}
    for members in sets:
        values = [field.get(trial) for trial in members]
        if None in values:
            missing |= {
                t: field.why_missing(t) if v is None else "its match has no value"
                for t, v in zip(members, values, strict=True)
            }
        elif len(set(map(text_of, values))) > 1:
            raise UserError(
                f"the claim that {show} is identical across {across} is false. "
                f"{_examples(trials, members, {across: 0, show: 0})}"
            )
        else:
            whole.append(members)
    if not whole or (missing and of == "assigned"):
        unknown = listed((f"{trial.id} ({why})" for trial, why in missing.items()), 3)
        raise UserError(
            f"the claim that {show} is identical across {across} cannot be made: "
            f"{unknown}. {_OF_VALID if whole else ''}"
        )
    check_expected(len(whole), expect)
    words, size = Words(trials), len(levels)
    groups = (
        Group("Identical", [trial for members in whole for trial in members], together=size),
        Group("With no valid outcome, left out", tuple(missing), missing, together=size),
    )
    title = f"Whether {words.column(show)} is the same across {words.column(across)}, in {words.place}"
    stated = "all " + plural(len(whole), "pair" if size == 2 else "matched set")
    return Claim(len(whole), text or stated, TrialSet(title, groups, _CHECKED, columns=(field.name,)))
