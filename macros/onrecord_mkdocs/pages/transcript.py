"""A trial's transcript as HTML, for pages other than its own."""

from collections.abc import Collection

from markupsafe import Markup

from onrecord.publish.view import TrialView
from onrecord_mkdocs.pages.escaping import encodable
from onrecord_mkdocs.pages.markup import macros_of
from onrecord_mkdocs.pages.turns import ShownStage, turns_of


def messages_html(turn: ShownStage, root: str) -> Markup:
    """Renders one stage's messages. `root` leads from the page to the site's root."""
    return Markup(macros_of("transcript.html").messages(turn, root))


def transcript_html(
    trial: TrialView, *, blind: bool = True, only: Collection[tuple[str, str]] | None = None
) -> Markup:
    """Renders a transcript with no condition, outcome or labels. transcript.js gives it its controls.

    If `blind`, it names no model and shows nothing that a parser read. `only` has the stages and parts to
    show, such as `{("decision", "answer")}`; by default all are shown.
    """
    turns = turns_of(trial, dict.fromkeys(only or (), ()), blind=blind)  # a cited part is shown in full
    if only is not None:
        for turn in turns:
            turn.messages = [message for message in turn.messages if (turn.name, message.part) in only]
            turn.as_it_came = None
    html = macros_of("transcript.html").alone([turn for turn in turns if turn.messages])
    return Markup(encodable(str(html)))
