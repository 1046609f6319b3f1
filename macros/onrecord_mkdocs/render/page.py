"""One checked page in each format, with the images that go beside it."""

import json
import posixpath
import re
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import urldefrag, urljoin

import yaml

from onrecord.base.jsonio import Json, map_strings
from onrecord.evidence.kinds import Chart, Figure, Text
from onrecord.verify.checker import Checker
from onrecord.verify.ledger import WriteUp
from onrecord.verify.report import page_report
from onrecord_mkdocs.pages.chartspecs import specification
from onrecord_mkdocs.pages.citation import Citations
from onrecord_mkdocs.pages.markup import render, set_url
from onrecord_mkdocs.pages.renderer import EvidenceRenderer
from onrecord_mkdocs.render import latex, markdown
from onrecord_mkdocs.render.tree import Element, Simplifier, parse, to_html
from onrecord_mkdocs.sitemap import SiteMap


class RenderedPage:
    """`name` is the path of its file within the output, without a suffix."""

    def __init__(
        self, writeup: WriteUp, name: str, checker: Checker, site: SiteMap, renderer: EvidenceRenderer
    ) -> None:
        self.writeup, self._checker, self._site, self._renderer = writeup, checker, site, renderer
        self._name = PurePosixPath(name)
        self._slug = re.sub(r"[^A-Za-z0-9_-]+", "-", self._name.name)
        renderer.link_to = self._absolute
        self.markup = renderer.filled(renderer.linked(writeup.html, writeup, site.url), site.url)
        self.charts = {c.anchor: c.evidence for c in writeup.citations if isinstance(c.evidence, Chart)}
        self.files: dict[str, bytes] = {}

    def write_html(self, citations: Citations) -> None:
        page = self._simplifier("png").simplify(parse(self.markup + self._closing(citations)))
        self._add(".html", to_html(page).strip() + "\n")

    def write_markdown(self, citations: Citations, whole_site: bool) -> None:
        """In a whole site the author's own links still lead from file to file."""
        simplifier, text = self._simplifier("png"), self.writeup.markdown

        def evidence(placeholder: re.Match[str]) -> Element:
            citation = self._checker.citation(placeholder)
            if citation is None:
                return Element("", {}, [placeholder[0]])
            markup = self._renderer.anchored.get(citation)
            if markup is None:  # it stands in a link, where it can only be words
                return Element("", {}, [citation.evidence.plain])
            return simplifier.simplify(parse(markup))

        if not whole_site:
            text = markdown.with_absolute_links(text, self._absolute)
        text = markdown.with_links(text, self._spans(), whole_site)
        text = markdown.with_evidence(text, evidence, whole_site)
        closing = markdown.to_markdown(simplifier.simplify(parse(self._closing(citations))))
        self._add(".md", self._front_matter() + "\n\n".join(filter(None, (text.strip("\n"), closing))) + "\n")

    def write_latex(self, citations: Citations) -> None:
        body = latex.LatexWriter(self._simplifier("pdf").simplify(parse(self.markup)), self._slug).write()
        head = f"% Written by `onrecord render` from {self.writeup.source.file}. Do not edit it.\n"
        head += latex.DEFINITIONS + "".join(
            latex.value_definition(*named) for named in self._values().items()
        )
        self._add("-values.tex", head)
        self._add(".tex", f"{head}\n{body}")
        if entry := citations.bibtex(self.writeup):
            self._add(".bib", entry)

    def _add(self, ending: str, text: str) -> None:
        self.files[f"{self._name}{ending}"] = text.encode(errors="replace")

    def _absolute(self, link: str) -> str:
        return self._site.absolute(link, self.writeup.path)

    def _closing(self, citations: Citations) -> str:
        if not (self.writeup.citations or self.writeup.opted_out or self.writeup.hand_typed):
            return ""
        note = render("footnote.html", page=page_report(self.writeup), root=self._site.url)
        return note + citations.html(self.writeup, self._site.url)

    def _front_matter(self) -> str:
        meta = dict(self._site.front_matter[self.writeup.path])
        if "title" in meta:
            meta["title"] = self.writeup.title
        return f"---\n{yaml.safe_dump(meta, allow_unicode=True, sort_keys=False)}---\n\n" if meta else ""

    def _spans(self) -> list[markdown.Link]:
        """The quotations in the author's sentences that have evidence, as they were typed."""
        links = []
        for citation in self.writeup.citations:
            entry = citation.entry
            if entry and entry.span and entry.source:
                typed = entry.source.text[entry.span.start : entry.span.end]
                assert entry.evidence
                links.append(
                    markdown.Link(typed, self._site.url + self._renderer.url(entry.evidence), citation.anchor)
                )
        return links

    def _values(self) -> dict[str, str]:
        """The site has a page for the trials behind a number only if the number is printed."""
        values = {}
        pending: list[tuple[str, Any]] = list(self.writeup.values.items())
        for name, value in pending:
            if isinstance(value, Figure | Text) and re.fullmatch(r"[\w.]+", name, re.ASCII):
                url = self._site.url + set_url(value.trials) if value.trials else ""
                text = latex.latex_text(value.text)
                values[name] = latex.latex_link(url, text) if url and url in self.markup else text
                pending += [(f"{name}.{key}", part) for key, part in getattr(value, "parts", {}).items()]
        return values

    def _simplifier(self, image_format: str) -> Simplifier:
        def link(address: str) -> str:
            return address if address.startswith("#") else urljoin(self._site.url + self.writeup.url, address)

        def image(address: str) -> str:
            return self._own_image(link(address)) if image_format == "pdf" else link(address)

        return Simplifier(link, image, lambda anchor: self._chart(anchor, image_format))

    def _chart(self, anchor: str, image_format: str) -> str:
        import vl_convert

        anchor = "-".join(anchor.split("-")[:2])  # a chart that is printed again has a further number
        spec = json.dumps(self.specification(anchor))
        if image_format == "pdf":
            data = vl_convert.vegalite_to_pdf(spec, allowed_base_urls=[])
        else:
            data = vl_convert.vegalite_to_png(spec, scale=2, allowed_base_urls=[])
        return self._beside(f"chart-{list(self.charts).index(anchor) + 1}.{image_format}", data)

    def specification(self, anchor: str) -> Json:
        """An image has no page from which to take its colours."""
        spec: Json = map_strings(
            specification(self.charts[anchor]), lambda t: "#222" if t == "currentColor" else t
        )
        return {**spec, "background": "white"}

    def _own_image(self, url: str) -> str:
        """LaTeX needs the file itself. One that it cannot take stays a link."""
        site = self._site
        names = (name for name in site.other_files if site.url + site.urls[name] == urldefrag(url).url)
        name = next(names, "")
        stem, suffix = posixpath.splitext(name.lower())
        if suffix not in (".png", ".jpg", ".jpeg", ".pdf", ".svg"):
            return url
        data = site.other_files[name].read_bytes()
        if suffix == ".svg":
            import vl_convert

            data, suffix = vl_convert.svg_to_pdf(data.decode()), ".pdf"
        return self._beside(f"{re.sub('[^a-z0-9]+', '-', stem)}-{len(self.files) + 1}{suffix}", data)

    def _beside(self, name: str, data: bytes) -> str:
        path = f"{self._slug}-figures/{name}"
        self.files[str(self._name.parent / path)] = data
        return path
