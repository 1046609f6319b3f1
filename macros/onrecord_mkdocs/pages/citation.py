"""A page's citation, which holds the fingerprints of the studies that the page rests on."""

import re

from onrecord.base.cache import Cache
from onrecord.publish.download import download_fingerprint
from onrecord.publish.view import StudyView
from onrecord.verify.checker import Checker
from onrecord.verify.ledger import WriteUp
from onrecord_mkdocs.pages.backlinks import Backlinks
from onrecord_mkdocs.pages.markup import render
from onrecord_mkdocs.sitemap import SiteMap

_SIGNS = {
    **{sign: f"\\{sign}" for sign in "$&#%_"},
    "{": r"\textbraceleft{}",
    "}": r"\textbraceright{}",
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
}


class Citations:
    def __init__(self, site: SiteMap, checker: Checker) -> None:
        self._site, self._links = site, Backlinks.of(checker, ())
        cache = Cache(checker.library.project, "fingerprints")
        self._fingerprints = {
            name: _fingerprint(checker.views[name], cache) for name in sorted(self._links.studies)
        }
        cache.save()

    def fingerprints(self, writeup: WriteUp) -> dict[str, str]:
        page, studies = (writeup.address, writeup.title), self._links.studies
        return {name: value for name, value in self._fingerprints.items() if page in studies[name]}

    def bibtex(self, writeup: WriteUp) -> str:
        """Empty for a page that rests on no study. It has no date of its own, so builds stay repeatable."""
        fingerprints = self.fingerprints(writeup)
        if not fingerprints:
            return ""
        site, meta = self._site, self._site.front_matter[writeup.path]
        authors = meta.get("authors") or meta.get("author") or site.author
        names = authors if isinstance(authors, list) else [authors]
        year = re.search(r"\b\d{4}\b", str(meta.get("date", "")))
        studies = "; ".join(
            f"study {_escaped(name)}, fingerprint {value}" for name, value in fingerprints.items()
        )
        fields = {
            "author": " and ".join(_escaped(n.get("name", "") if isinstance(n, dict) else n) for n in names),
            "howpublished": _escaped(site.name),
            "year": year[0] if year else "",
            "url": site.url + writeup.url.removeprefix("./") if site.url else "",
            "note": f"Records: {studies}",
        }
        lines = [f'  title = "{{{_escaped(writeup.title)}}}"']  # the inner braces keep its capitals
        lines += [f"  {name} = {{{text}}}" for name, text in fields.items() if text]
        return f"@misc{{{key_of(writeup)},\n" + ",\n".join(lines) + "\n}\n"

    def html(self, writeup: WriteUp, root: str) -> str:
        entry = self.bibtex(writeup)
        if not entry:
            return ""
        return render("citation.html", entry=entry, studies=self.fingerprints(writeup), root=root)


def _fingerprint(study: StudyView, cache: Cache) -> str:
    """A masked download has to be made in order to learn its fingerprint, so that one is kept."""
    if not study.masks:
        return download_fingerprint(study)
    if cache.get(study.download_state) is None:
        cache.set(study.download_state, download_fingerprint(study))
    return str(cache.get(study.download_state))


def key_of(writeup: WriteUp) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", writeup.path.rpartition(".")[0]).strip("-") or "page"


def _escaped(text: object) -> str:
    return "".join(_SIGNS.get(character, character) for character in " ".join(str(text).split()))
