// Two trials side by side, with every difference marked: in their conditions, scores, prompts, deliveries and replies.
"use strict";

(() => {
  const { element, count, failure, transcript } = onrecord;
  const [form, summary, view] = ["pick", "summary", "comparison"].map((id) => document.getElementById(id));
  const MOST_CELLS = 16e6;
  const NOUNS = { prompt: "prompt", delivery: "delivered message", reasoning: "piece of reasoning", calls: "call", answer: "answer" };

  /** For each side, which of its tokens are outside their longest common subsequence. */
  function differing(a, b) {
    let [head, tail] = [0, 0];
    while (head < Math.min(a.length, b.length) && a[head] === b[head]) head++;
    while (tail < Math.min(a.length, b.length) - head && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
    const flags = [a, b].map((tokens) => tokens.map((_, at) => at >= head && at < tokens.length - tail));
    const [n, m] = [a.length - head - tail, b.length - head - tail];
    if (n * m > MOST_CELLS) return flags;
    const longest = Array.from({ length: n + 1 }, () => new Uint16Array(m + 1));
    for (let i = n - 1; i >= 0; i--) {
      for (let j = m - 1; j >= 0; j--) {
        longest[i][j] = a[head + i] === b[head + j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
      }
    }
    for (let i = 0, j = 0; i < n && j < m; ) {
      if (a[head + i] === b[head + j]) flags[0][head + i++] = flags[1][head + j++] = false;
      else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
      else j++;
    }
    return flags;
  }

  /** Marks the words in which two nodes differ, and says whether any do. Either may be absent. */
  function markDifference(nodes) {
    const tokens = nodes.map((node) => (node?.textContent ?? "").match(/[\p{L}\p{N}]+|[^]/gu) ?? []);
    const flags = differing(...tokens);
    nodes.forEach((node, side) => {
      const stretches = [];
      let start = 0;
      tokens[side].forEach((token, at) => {
        const differs = flags[side][at] || (token === " " && flags[side][at - 1] && flags[side][at + 1]);
        if (differs && stretches.at(-1)?.[1] === start) stretches.at(-1)[1] += token.length;
        else if (differs) stretches.push([start, start + token.length]);
        start += token.length;
      });
      if (node) transcript.wrap(node, stretches, () => element(side ? "ins" : "del"));
    });
    return flags.some((side) => side.includes(true));
  }

  /** The two sides' nodes, paired by a key. One that a side lacks is paired with nothing. */
  function paired(sides, keyOf) {
    const keyed = sides.map((nodes) => Map.groupBy(nodes, keyOf));
    return [...new Set(keyed.flatMap((side) => [...side.keys()]))].flatMap((key) => {
      const [first, second] = keyed.map((side) => side.get(key) ?? []);
      return Array.from({ length: Math.max(first.length, second.length) }, (_, at) => [first[at], second[at]]);
    });
  }

  const within = (nodes, selector) => nodes.map((node) => [...(node?.querySelectorAll(selector) ?? [])]);
  const across = (nodes) => view.append(...nodes.map((node) => element("div", {}, node)));
  const scopeOf = ({ dataset }) => dataset.scope ?? dataset.part;

  function compareFacts(articles, selector) {
    const pairs = paired(within(articles, `${selector} dl > div`), (fact) => fact.querySelector("dt").textContent);
    const different = pairs.filter((pair) => markDifference(pair.map((fact) => fact?.querySelector("dd"))));
    across(articles.map((article) => article.querySelector(selector)));
    return different.length;
  }

  /** `differing` is undefined where no prompt is on record. `unprompted` counts the stages that lack theirs. */
  function aboutPrompts(differing, unprompted) {
    if (differing === undefined) return "Their prompts are not on record. ";
    if (unprompted) return `Some of their prompts are not on record${differing ? "" : ", and the rest are identical"}. `;
    return differing ? "" : "The prompts are identical. ";
  }

  async function show() {
    const state = new URLSearchParams(location.hash.slice(1));
    const wanted = ["a", "b"].map((name) => (form.elements[name].value = state.get(name) ?? ""));
    view.replaceChildren();
    const study = await onrecord.study(view.dataset.study);
    const rows = wanted.map((prefix) => [...study.ids.keys()].filter((row) => prefix.length >= 6 && study.ids[row].startsWith(prefix)));
    const unknown = rows.findIndex((found) => found.length !== 1);
    if (unknown >= 0) {
      summary.textContent = wanted[unknown] ? `${wanted[unknown]} is not the id of one trial of this study.` : "Give two trials' ids, or tick two in the browser.";
      return;
    }
    const articles = await Promise.all(rows.map(([row]) => study.record(row)));
    const unprompted = within(articles, "[data-unprompted]").flat().length;
    within(articles, ".or-backlinks").flat().forEach((links) => links.remove());
    across(articles.map(({ dataset: { trial } }) => element("h2", { class: "side" }, element("a", { href: `${trial}.html` }, `Trial ${trial.slice(0, 8)}`))));
    const changed = { outcome: compareFacts(articles, ".or-outcome") };
    changed.label = compareFacts(articles, ".or-labelled");
    compareFacts(articles, ".or-condition");
    if (articles.some((article) => article.querySelector(".or-standing"))) across(articles.map((article) => article.querySelector(".or-standing")));
    for (const stages of paired(within(articles, ".or-stage"), (stage) => stage.dataset.stage)) {
      markDifference(stages.map((stage) => stage?.querySelector(".or-value-read")));
      across(stages.map((stage) => element("div", { class: "or-stage" }, stage?.querySelector("h2") ?? element("h2", {}, "No such stage"), [...(stage?.querySelectorAll(":scope > :is(.or-aside, .or-tools)") ?? [])])));
      for (const texts of paired(within(stages, ".or-text"), scopeOf)) {
        const noun = NOUNS[scopeOf(texts[0] ?? texts[1])];
        changed[noun] = (changed[noun] ?? 0) + markDifference(texts);
        across(texts.map((text) => text?.closest(".or-message")));
      }
    }
    const said = Object.entries(changed).filter(([, size]) => size).map(([noun, size]) => count(size, noun).replace("piece of reasonings", "pieces of reasoning"));
    const differences = said.length ? `They differ in ${new Intl.ListFormat("en").format(said)}. The differing words are underlined.` : "The replies are identical.";
    summary.textContent = aboutPrompts(changed.prompt, unprompted) + differences;
  }

  const refresh = () => show().catch((error) => summary.replaceChildren(failure(error, refresh)));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    location.hash = new URLSearchParams([...new FormData(form)].map(([name, id]) => [name, id.trim().toLowerCase()]));
  });
  addEventListener("hashchange", refresh);
  refresh();
})();
