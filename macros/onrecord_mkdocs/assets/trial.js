// A trial's own page: going to a span, and stepping through the selection that the reader came from.
"use strict";

// Until the selection is known, Next would lead out of it.
if (location.search) document.querySelector(".pager").style.visibility = "hidden";

onrecord.scripts("transcript").then(async () => {
  const { element, number, scripts, stepOf, transcript } = onrecord;
  const article = document.querySelector(".or-trial");
  await transcript.load(article);
  transcript.prepare(article);
  const pager = document.querySelector(".pager");
  const ownLinks = [...pager.children];
  const { trial } = article.dataset;
  if (window.onrecordRaw) {
    const href = URL.createObjectURL(new Blob([window.onrecordRaw], { type: "application/json" }));
    Object.assign(document.getElementById("raw"), { href, download: `${trial}.json` });
  }
  // Comparing needs JavaScript, so its links do too.
  for (const link of document.querySelectorAll("#matched a")) {
    link.after(" ", element("a", { href: `compare.html#a=${trial.slice(0, 12)}&b=${link.getAttribute("href").slice(0, 12)}` }, "compare"));
  }

  function goToSpan() {
    const id = decodeURIComponent(location.hash.slice(1));
    (transcript.highlight(article, id) ?? document.getElementById(id))?.scrollIntoView();
  }

  /** A long run gets a menu of its stages, each with what it gave. */
  function stageMenu() {
    const stages = [...article.querySelectorAll(".or-stage")];
    if (stages.length < 8) return;
    const options = stages.map((stage) => element("option", { value: stage.id }, stage.querySelector("h2").textContent.slice(0, 50)));
    const menu = element("select", { "aria-label": "Go to a stage", change: () => (location.hash = menu.value) }, element("option", { value: "" }, `Go to one of ${number(stages.length)} stages`), options);
    article.querySelector(".or-about").prepend(menu);
  }

  async function followSelection(state) {
    await scripts("study", "words", "search", "selection");
    const study = await onrecord.study(decodeURIComponent(location.pathname.split("/").at(-2)));
    const waiting = element("progress", { "aria-label": "Searching the trials" });
    const { rows, set, search } = await onrecord.selection.select(study, state, ({ done, total }) => {
      pager.replaceChildren(Object.assign(waiting, { max: total, value: done }));
      pager.style.visibility = "";
    });
    const at = rows.indexOf(study.ids.indexOf(trial));
    if (at < 0) return pager.replaceChildren(...ownLinks);
    const stage = location.hash.startsWith("#stage-") ? location.hash : "";
    const step = (by, rel, words) => at + by in rows && element("a", { rel, href: `${study.ids[rows[at + by]]}.html${location.search}${stage}` }, words);
    const fromNumber = set && [...state.keys()].every((key) => ["set", "group"].includes(key));
    state.delete("from");
    state.set("trial", trial);
    const back = fromNumber ? element("a", { href: `../trials-behind/${set.key}.html` }, `Back to ${set.value || "the number"}`) : element("a", { href: `browse.html#${state}` }, "Back to the selection");
    const place = element("span", {}, `${number(at + 1)} of ${number(rows.length)}`);
    pager.replaceChildren(...[back, step(-1, "prev", "← Previous"), place, step(1, "next", "Next →")].filter(Boolean));
    if (search && !location.hash) transcript.highlightHits(article, search.hits)?.scrollIntoView();
  }

  stageMenu();
  const about = article.querySelector(".or-about");
  if (about.offsetHeight > innerHeight - 80) about.style.position = "static"; // or its foot could not be reached
  addEventListener("hashchange", goToSpan);
  addEventListener("beforeprint", () => article.querySelectorAll("details.or-message").forEach((message) => (message.open = true)));
  addEventListener("keydown", (event) => stepOf(event) && pager.querySelector(`[rel=${stepOf(event) > 0 ? "next" : "prev"}]`)?.click());
  if (location.hash) goToSpan();
  if (location.search) {
    await followSelection(new URLSearchParams(location.search)).catch((error) => pager.replaceChildren(onrecord.failure(error, () => location.reload())));
    pager.style.visibility = "";
  }
  scripts("words", "cite");
});
