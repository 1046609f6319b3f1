// A study's data as browser/data.py writes it, the trials behind a number, and a trial as one row of a list.
"use strict";

(() => {
  const { root, element, load, loadPacked, remembered, failure, clipped } = onrecord;
  const [OPENING, SHORT_ANSWER, AROUND, MOST_OUTCOMES, MOST_FACTORS] = [260, 60, 70, 3, 6];
  // As in pages/outcomes.py.
  const [NOT_APPLICABLE, HEADING_OR_BOLD] = ["no value", /^#{1,6} |(?<![\w)])\*\*(\S.*?)\*\*(?![\w(])/gm];

  onrecord.study = remembered(async (name) => {
    const path = (file) => `records/${encodeURIComponent(name)}/${file}`;
    const index = await loadPacked(path("data/index.js"));
    const byName = new Map(index.columns.map((column) => [column.name, column]));
    const chunkOf = (row) => Math.floor(row / index.chunk);
    const chunkPath = (row) => path(`data/trials-${chunkOf(row)}.js`);
    const html = async (row) => (await loadPacked(chunkPath(row)))[index.ids[row]][0];
    const url = (file) => new URL(path(file), root).href;

    /** A fresh copy of a trial's record, which can stand in any page. */
    async function record(row) {
      const page = element("template");
      page.innerHTML = await html(row);
      const copy = document.adoptNode(page.content.querySelector(".or-trial"));
      for (const link of copy.querySelectorAll("a[href]")) link.href = new URL(link.getAttribute("href"), url(`${index.ids[row]}.html`));
      for (const named of copy.querySelectorAll("[id]")) {
        if (named.matches(".or-stage")) named.dataset.stage = named.id.slice("stage-".length);
        named.removeAttribute("id");
      }
      return copy;
    }

    /** The same, ready to be shown in the reader's chosen view. */
    async function article(row) {
      const copy = await record(row);
      await onrecord.transcript.load(copy);
      return copy;
    }

    const isLeftOut = (row) => index.standings[row]?.[1] ?? false;
    return { ...index, name, path, url, chunkOf, html, record, article, isLeftOut, column: (column) => byName.get(column) };
  });

  /** Each group's members are {study, row, reason}. */
  onrecord.trialSet = remembered(async (key) => {
    if (!/^[0-9a-f]+$/.test(key)) throw new Error(`${key} does not name the trials behind a number.`);
    const set = await load(`records/trials-behind/${key}.js`);
    const studies = await Promise.all(set.studies.map(onrecord.study));
    const members = (group) => group.rows.map((row, at) => ({ study: studies[group.studies?.[at] ?? 0], row, reason: group.reasons?.[at] }));
    return { ...set, key, studies, groups: set.groups.map((group) => ({ ...group, members: members(group) })) };
  });

  const labelOf = (column, row) => column.labels[column.codes[row]];
  const isMissing = (column, row) => column.values[column.codes[row]] === null;

  /** A trial's outcome in the given columns, or else in the study's own. A stage that gave none says why. */
  function outcomes({ study, row, reason }, names) {
    const given = (names ?? []).map(study.column).filter(Boolean);
    const columns = given.length ? given : study.outcomes.map(study.column);
    const known = columns.filter((column) => !isMissing(column, row)).slice(0, given.length || MOST_OUTCOMES);
    const chips = known.map((column) => element("span", { class: "or-chip" }, element("small", {}, column.title), " ", element("bdi", {}, clipped(labelOf(column, row), 60))));
    const lacking = columns.length && isMissing(columns[0], row) ? labelOf(columns[0], row) : null;
    const why = reason ?? (given.length || lacking !== NOT_APPLICABLE ? lacking : null);
    const flags = [study.standings[row]?.[0], why].filter(Boolean);
    return [...flags.map((words) => element("span", { class: "or-chip or-lacking" }, element("bdi", {}, clipped(words, 80)))), ...chips];
  }

  /** What the model said at a stage. Beside a bare answer, which the outcome repeats, that is its reasoning. As in pages/outcomes.py. */
  function opening(article, stageName) {
    const stages = [...article.querySelectorAll(".or-stage")];
    const answered = (name) => stages.find((stage) => stage.dataset.stage === name && stage.querySelector(".or-generated"));
    const stage = answered(stageName) ?? answered(article.dataset.opens);
    const part = (name) => [...(stage?.querySelectorAll(`.or-text[data-part="${name}"]`) ?? [])].at(-1)?.textContent.trim() ?? "";
    if (!stage) return element("i", {}, "No reply is on record.");
    const isReasoning = part("answer").length < SHORT_ANSWER && part("reasoning");
    const text = isReasoning ? part("reasoning") : part("answer") || part("calls");
    return [isReasoning ? element("small", {}, "Reasoning ") : null, clipped(text, OPENING).replace(HEADING_OR_BOLD, "$1") || element("i", {}, "The reply is empty.")];
  }

  function snippet({ block, start, end }) {
    const text = block.textContent;
    const before = start > AROUND ? `…${text.slice(start - AROUND, start).replace(/^\S*\s/, "")}` : text.slice(0, start);
    const after = text.slice(end, end + 2 * AROUND) + (end + 2 * AROUND < text.length ? "…" : "");
    return [element("small", {}, `${block.dataset.scope ?? block.dataset.part} `), before, element("mark", {}, text.slice(start, end)), after];
  }

  function condition({ study, row }) {
    const varying = study.columns.filter(({ kind, name, values }) => ["design", "factor"].includes(kind) && name !== "repeat" && values.length > 1);
    const present = varying.filter((column) => !isMissing(column, row));
    const factors = present.filter(({ kind }) => kind === "factor").slice(0, MOST_FACTORS);
    const words = (column) => (["model", "panel"].includes(column.name) ? "" : `${column.title}: `) + clipped(labelOf(column, row), factors.length > 1 ? 50 : 140);
    return [...present.filter(({ kind }) => kind === "design"), ...factors].map(words);
  }

  // A row's text is fetched only when it comes near the screen.
  const nearing = new IntersectionObserver((entries) => entries.filter((entry) => entry.isIntersecting).forEach(({ target }) => {
    nearing.unobserve(target);
    target.fill();
  }), { rootMargin: "200px" });

  /** `view` may give the outcome's `columns`, the `stage` to open at, and a search's `hits`. */
  function trialRow(member, href, view) {
    const { study, row } = member;
    const said = element("span", { class: "or-said", "aria-busy": "true" });
    const link = element("a", { class: "or-row", href, "data-trial": study.ids[row] },
      element("span", { class: "or-row-head" }, outcomes(member, view.columns)),
      said, element("span", { class: "or-row-facts" }, element("span", { class: "or-id" }, study.ids[row].slice(0, 8)), condition(member).map((words) => [" · ", element("bdi", {}, words)])));
    const item = element("li", {}, link);
    link.fill = async () => {
      item.querySelector(".or-notice")?.remove();
      try {
        const article = await study.record(row);
        if (article.dataset.asked) said.before(element("bdi", { class: "or-asked" }, article.dataset.asked));
        const hit = view.hits?.(article)[0];
        said.replaceWith(element("bdi", { class: "or-said" }, hit ? snippet(hit) : opening(article, view.stage)));
      } catch (error) {
        item.append(failure(error, link.fill));
      }
    };
    nearing.observe(link);
    return item;
  }

  Object.assign(onrecord, { trialRow, outcomes });
})();
