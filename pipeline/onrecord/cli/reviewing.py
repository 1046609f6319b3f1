"""`review --serve`, which joins a review, its server and the site's transcript."""

import contextlib
import sys
from collections.abc import Iterable

from onrecord.audit.loopback import LoopbackServer
from onrecord.audit.packets import Coder
from onrecord.audit.review import Review
from onrecord.audit.shown import ShownTrials
from onrecord.base.errors import UserError, plural
from onrecord.base.jsonio import Json
from onrecord.cli.common import say
from onrecord.score.agreement import compare_codings
from onrecord.score.audits import Audit
from onrecord.score.labels import OWN
from onrecord.score.trial import Trial
from onrecord.store.locks import claim, seal_abandoned
from onrecord.store.writer import Writer
from onrecord_mkdocs.pages.transcript import transcript_html
from onrecord_mkdocs.review import review_file


def serve_review(shown: ShownTrials, trials: Iterable[Trial], coder: Coder, port: int) -> bool:
    """Serves a review until the reviewer ends it or presses Ctrl-C. Gives whether they ended it."""
    audit = shown.audit

    def act(action: str, given: Json) -> Json:
        try:
            if server.is_over:
                raise UserError("This review has ended.")
            if action == "label":
                places = list(map(str, given["spans"]))
                review.give(
                    given["trial"], given["question"], str(given["label"]), places, str(given["comment"])
                )
            elif action == "skip":
                review.skip(given["trial"], given["question"])
            elif action == "undo":
                review.undo()
            elif action == "finish" and review.current is None:
                server.is_over = True
                return review.state() | {"results": _results(review)}
        except UserError as error:
            return _page_state(review) | {"error": error.message}
        except OSError as error:
            return _page_state(review) | {"error": f"That was not saved: {error.strerror}."}
        return _page_state(review)

    with (
        claim(audit.folder),
        Writer(audit.folder) as writer,
        LoopbackServer(port, review_file, act) as server,
    ):
        seal_abandoned(audit.journal)
        review = Review(shown, trials, coder, writer)
        progress = f"{review.done:,} of {plural(len(review.trials), audit.book.noun)}"
        say(f"{coder.by} has labelled {progress}. Open {server.url}")
        say("Each label is saved as it is given. Stop with Ctrl-C, and run this again to go on.")
        sys.stdout.flush()
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()
        server.lock.acquire()  # so that no label is written while the journal is sealed
    if not server.is_over:
        say(f"Stopped with {review.done:,} of {len(review.trials):,} labelled.")
    return server.is_over


def _page_state(review: Review) -> Json:
    if review.current is None:
        return review.state()
    trial, blind = review.current[0], bool(review.shown.audit.book.blind)
    html = transcript_html(review.shown.trial(trial), blind=blind, only=review.parts_shown(trial))
    return review.state() | {"html": str(html)}


def _results(review: Review) -> list[Json]:
    """The reviewer's agreement with the audit, and each disagreement with the words that either cites."""
    shown = review.shown
    audit = Audit(shown.audit.study, shown.audit.folder)  # read again, with the new labels

    def side(target: str, question: str, coding: str) -> Json:
        label, trial = audit.codings[coding][target][question], audit.study.by_id[target]
        quotes = [shown.words(trial, span) for span in label.citations]
        return {"label": shown.study.text(label.value), "quotes": quotes}

    return [
        {
            "question": found.question,
            "summary": found.summary,
            "differing": [
                {"trial": target, "sides": [side(target, found.question, c) for c in (OWN, found.coding)]}
                for target in found.differing
            ],
        }
        for found in compare_codings(audit)
        if found.coding == review.coder.coding
    ]
