// A write-up's page: links to evidence open the panel, and the header and colour scheme are shared with the record pages.
"use strict";

(() => {
  const { root, element, scripts, plainClick, chosenScheme } = onrecord;
  if (onrecord.findings) return;
  onrecord.findings = true;
  const EVIDENCE = /^records\/((?:trials-behind|cited-results)\/[0-9a-f]+|[^/]+\/[0-9a-f]{20})\.html(?:#(.+))?$/;
  const panel = () => scripts("study", "transcript", "panel").then(() => onrecord.panel);
  // If the panel's scripts do not come, as when `mkdocs serve` reloads the page just then, the page reads without it.
  const follow = () => panel().then((loaded) => loaded.follow(), () => {});
  const isInAddress = () => location.hash.startsWith("#evidence=");

  /** What a link opens in the panel, as the page's address names it. Null for any other link. */
  function evidenceOf(link) {
    const typed = link.getAttribute("href") ?? link.href?.baseVal ?? "";
    if (typed.includes("#evidence=")) return link.closest(".or-verdict, .or-author") && typed.split("#evidence=")[1];
    if (!URL.canParse(typed, location)) return null;
    const { href } = new URL(typed, location);
    const found = href.startsWith(root) && href.slice(root.href.length).match(EVIDENCE);
    return found ? decodeURIComponent(found.slice(1).filter(Boolean).join("/")) : null;
  }
  onrecord.linksTo = (evidence) => [...document.querySelectorAll("a")].filter((link) => !link.closest(".or-panel, .or-author") && evidenceOf(link) === evidence);

  // Captured, so that it comes before a theme's instant navigation, and on the window, which outlives that.
  addEventListener("click", (event) => {
    const link = event.target.closest?.("a");
    const opensAsPage = link?.closest(".or-panel, .or-found-trials") && !link.closest(".or-card, .or-cited-record");
    const evidence = link && plainClick(event) && !opensAsPage && evidenceOf(link);
    if (!evidence) return;
    event.preventDefault();
    event.stopPropagation();
    const at = onrecord.linksTo(evidence).indexOf(link);
    panel().then(({ go }) => go({ evidence, link: at > 0 && at + 1 }), () => location.assign(link.href?.baseVal ?? link.href));
  }, true);

  let page = location.pathname;
  addEventListener("popstate", (event) => {
    if (location.pathname !== page || !(isInAddress() || onrecord.panel?.address())) return;
    event.stopImmediatePropagation(); // instant navigation would scroll to the top
    follow();
  }, true);

  // The arrows of the author's bar step through the page's faults, and go round.
  addEventListener("click", async (event) => {
    const by = Number(event.target.closest?.(".or-author [data-step]")?.dataset.step);
    if (!by) return;
    const { go, address } = await panel();
    const faults = [...document.querySelectorAll("template[data-fault]")].map((card) => card.dataset.verdict);
    const at = faults.indexOf(address()?.evidence);
    go({ evidence: faults.at(at < 0 ? Math.min(by, 0) : (at + by) % faults.length) }, at < 0 ? "pushState" : "replaceState");
  });

  /** Sets the maths that github.py or pymdownx.arithmatex has marked, unless the site has its own script for that. */
  async function setMaths() {
    const formulas = window.MathJax || window.katex ? [] : document.querySelectorAll(".arithmatex:not(:has(*))");
    for (const formula of formulas) {
      const [, opening, tex] = formula.textContent.trim().match(/^\\([([])([^]*)\\[)\]]$/) ?? [];
      if (opening) formula.replaceChildren((await onrecord.maths())(tex, opening === "["));
    }
  }

  function start() {
    page = location.pathname;
    const bar = document.querySelector("article .or-author, main .or-author");
    if (bar) { // the text slides aside for the panel, and would take the bar along
      document.querySelector("body > .or-author")?.remove();
      document.body.append(bar);
    }
    setMaths();
    if (isInAddress()) follow();
  }
  if (window.document$) document$.subscribe(start);
  else addEventListener("DOMContentLoaded", start);

  // The theme's search knows only the write-ups. A trial's id is looked up in the records, and shown above its results.
  const trials = element("div", { class: "or-found-trials" });
  const query = document.querySelector('[data-md-component="search-query"]');
  query?.addEventListener("input", async () => {
    const typed = query.value;
    await scripts("study", "ids");
    const links = await onrecord.linksToTrials(typed);
    if (typed !== query.value) return;
    trials.replaceChildren(...links);
    document.querySelector('[data-md-component="search-result"]').prepend(trials);
  });
  query?.addEventListener("keydown", (event) => event.key === "Enter" && trials.firstChild && location.assign(trials.firstChild.href));

  // The rest applies under Material only.
  window.document$?.subscribe(onrecord.watchTables);
  const palettes = [...document.querySelectorAll('input[name="__palette"]')];
  for (const palette of palettes) palette.addEventListener("change", () => chosenScheme(palette.dataset.mdColorScheme));
  addEventListener("load", () => {
    if (chosenScheme() !== document.body.dataset.mdColorScheme) palettes.find((palette) => palette.dataset.mdColorScheme === chosenScheme())?.click();
  });

  const places = { Findings: "index.html", Records: "records/index.html", "What was checked": "records/verification.html" };
  const links = Object.entries(places).map(([words, path]) => element("a", { href: new URL(path, root) }, words));
  document.querySelector(".md-header__title")?.after(element("div", { class: "or-places" }, links));
})();
