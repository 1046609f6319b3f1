// The records browser: a list of trials, with the chosen one beside it. Its whole state lives in the address.
"use strict";

(async function start() {
  const { element, button, number, count, clipped, failure, plainClick, stepOf, transcript, trialRow, outcomes, selection, counts, search } = onrecord;
  const $ = (id) => document.getElementById(id);
  const PAGE = 25;
  const wide = matchMedia("(min-width: 62rem)");
  $("browser").hidden = false;
  $("filters").open = wide.matches;
  $("trouble").replaceChildren();
  $("search").onsubmit = (event) => event.preventDefault(); // until the study has loaded
  const name = $("browser").dataset.study;
  const study = await Promise.all([onrecord.study(name), onrecord.loadPacked(`records/${encodeURIComponent(name)}/data/scopes.js`)])
    .then(([loaded, scopes]) => Object.assign(loaded, { scopes }), (error) => $("trouble").append(failure(error, start)));
  if (!study) return;
  const facets = onrecord.facets(study, change);
  const picked = new Set();
  let [state, selected, listed, reading, latest] = [null, null, null, -1, 0];

  /** Changes the address. Anything but stepping through the list starts again from its top. */
  function change(edit, replace = false) {
    const next = new URLSearchParams(location.hash.slice(1));
    next.delete("page");
    next.delete("trial");
    edit(next);
    history[replace ? "replaceState" : "pushState"](null, "", `#${next}`);
    refresh();
  }
  const setOrDelete = (params, key, value) => (value ? params.set(key, value) : params.delete(key));

  /** The part of the address that decides which trials are listed, and how. */
  function listState() {
    return String(new URLSearchParams([...state].filter(([key]) => !["page", "trial", "count", "by"].includes(key))));
  }

  function progress(done, total) {
    Object.assign($("progress"), { hidden: false, max: total, value: done });
  }

  /** While a search reads, it lists its first hits. No count is shown until every one is exact. */
  function drawSearching({ done, total, ...found }) {
    progress(done, total);
    $("summary").textContent = `Searching… ${Math.floor((100 * done) / total)}% read`;
    selected = found;
    const shown = new Set([...$("results").querySelectorAll(".or-row")].map((link) => link.dataset.trial));
    $("results").append(...found.rows.slice(0, PAGE).filter((row) => !shown.has(study.ids[row])).slice(0, PAGE - shown.size).map(line));
  }

  function forgetSelection() {
    selected = listed = null;
    $("browser").classList.add("searching");
    $("summary").textContent = "Searching…";
    $("results").replaceChildren();
    $("random").disabled = $("csv").disabled = $("reader").hidden = $("pages").hidden = true;
  }

  function showQuery() {
    if ($("query").value.trim() !== (state.get("q") ?? "")) $("query").value = state.get("q") ?? "";
  }

  async function refresh() {
    const turn = ++latest;
    const focused = document.activeElement.dataset?.focus;
    state = new URLSearchParams(location.hash.slice(1));
    showQuery();
    $("browser").setAttribute("aria-busy", true);
    $("trouble").replaceChildren();
    try {
      if (selected?.state !== listState()) {
        if (state.has("q")) forgetSelection();
        const found = await selection.select(study, state, (reached) => turn === latest && drawSearching(reached));
        if (turn !== latest) return;
        selected = { ...found, state: listState() };
        $("browser").classList.remove("searching");
        drawControls();
      }
      drawSummary();
      drawCounts();
      drawList();
      [...document.querySelectorAll("[data-focus]")].find((control) => control.dataset.focus === focused)?.focus({ preventScroll: true });
      await drawReader(turn);
    } catch (error) {
      $("trouble").append(failure(error, refresh));
    }
    if (turn !== latest) return;
    $("progress").hidden = true;
    $("browser").setAttribute("aria-busy", false);
  }

  const filled = () => study.columns.filter((column) => column.values.some((value, code) => value !== null && selected.counts.get(column)[code]));
  const option = (value, words, chosen) => element("option", { value, selected: value === chosen }, clipped(words, 60));

  function drawControls() {
    $("facets").replaceChildren(...facets.filters(state, selected));
    const chips = facets.chips(state, selected);
    const clear = button("Clear all", () => change((next) => [...next.keys()].forEach((key) => next.delete(key))), { id: "clear", class: "link" });
    $("chips").replaceChildren(...chips, ...(chips.length ? [clear] : []));
    const scopes = selection.scopesOf(state).filter((scope) => study.scopes.includes(scope));
    $("scopes").replaceChildren(...study.scopes.map((scope) => {
      const others = scopes.includes(scope) ? scopes.filter((other) => other !== scope) : [...scopes, scope];
      const flip = () => change((next) => setOrDelete(next, "in", others.length < study.scopes.length && others.join(",")));
      return element("label", {}, element("input", { type: "checkbox", checked: scopes.includes(scope), disabled: !others.length, "data-focus": `in ${scope}`, change: flip }), search.SCOPES[scope]);
    }));
    const order = state.get("sort");
    $("sort").replaceChildren(option("", study.imported ? "As imported" : "As planned"), ...filled().flatMap(({ name, title }) => [option(name, `${title}, ascending`, order), option(`-${name}`, `${title}, descending`, order)]));
    const shown = state.getAll("show");
    $("columns").replaceChildren(...filled().map(({ name, title }) => {
      const flip = () => change((next) => (shown.includes(name) ? next.delete("show", name) : next.append("show", name)), true);
      return element("label", {}, element("input", { type: "checkbox", checked: shown.includes(name), "data-focus": `show ${name}`, change: flip }), element("bdi", {}, title));
    }));
    $("random").disabled = $("csv").disabled = !selected.rows.length;
  }

  function drawSummary() {
    const { rows, search: found } = selected;
    const sum = (values) => rows.reduce((total, row) => total + values[row], 0);
    const leftOut = study.ids.filter((_, row) => study.isLeftOut(row)).length;
    const whole = state.has("left") ? leftOut : study.ids.length - leftOut;
    const of = rows.length < whole ? ` of ${number(whole)}` : "";
    const where = selection.scopesOf(state).filter((scope) => study.scopes.includes(scope)).map((scope) => search.SCOPES[scope].toLowerCase()).join(", ");
    const sent = study.imported ? "" : ` · ${count(sum(study.requests), "request")} · ${count(sum(study.attempts), "attempt")}`;
    const showLeftOut = () => change((next) => {
      [...next.keys()].forEach((key) => next.delete(key));
      next.set("left", 1);
    });
    const rest = leftOut && !state.has("left") ? [" · ", button(`${number(leftOut)} more left out of the results`, showLeftOut, { class: "link" })] : [];
    $("summary").replaceChildren(element("b", {}, count(rows.length, "trial")), of + (found ? ` with ${found.meaning}, in ${where}` : sent), ...rest);
  }

  function drawCounts() {
    if (state.has("count")) $("counts").open = true;
    if (!$("counts").open || !selected?.counts) return;
    const columns = filled();
    const shown = study.column(state.get("count")) ?? columns[0];
    const by = state.has("by") ? study.column(state.get("by")) : columns.find((column) => column.kind === "factor" && column !== shown);
    $("count").replaceChildren(...columns.map(({ name, title }) => option(name, title, shown.name)));
    $("by").replaceChildren(option("", "nothing"), ...columns.map(({ name, title }) => option(name, title, by?.name)));
    const narrow = (pairs) => change((next) => pairs.forEach(([column, code]) => next.set(`f.${column.name}`, selection.keyOf(column, code))));
    $("tally").replaceChildren(...(shown ? counts.table(study, selected.rows, shown, by, narrow) : []));
    onrecord.watchTables();
  }

  function viewOf() {
    const { set, search: found } = selected;
    const chosen = state.getAll("show").filter(study.column);
    const filtered = study.columns.filter(({ name, kind }) => kind === "label" && state.has(`f.${name}`)).map(({ name }) => name);
    const inQuestion = [...new Set([...state.getAll("differ"), ...(set?.columns ?? []), ...filtered])];
    const columns = chosen.length ? chosen : inQuestion;
    return { columns, stage: set?.stage ?? study.column(columns[0])?.stage, hits: found?.hits };
  }

  function trialUrl(row) {
    const { stage, hits } = viewOf();
    return `${study.ids[row]}.html?${listState() || "from=browser"}${stage && !hits ? `#stage-${stage}` : ""}`;
  }

  function drawList() {
    const { rows } = selected;
    const pages = Math.max(1, Math.ceil(rows.length / PAGE));
    reading = rows.findIndex((row) => study.ids[row] === state.get("trial"));
    if (reading < 0) reading = (Math.min(pages, Math.max(1, parseInt(state.get("page")) || 1)) - 1) * PAGE;
    const page = Math.floor(reading / PAGE) + 1;
    if (listed !== `${page} ${selected.state}`) {
      listed = `${page} ${selected.state}`;
      $("results").replaceChildren(...rows.slice((page - 1) * PAGE, page * PAGE).map(line));
      const turn = (words, to) => button(words, () => {
        change((next) => next.set("page", to));
        $("reading").scrollIntoView();
      }, { class: "or-button", "data-focus": words, disabled: to < 1 || to > pages });
      $("pages").replaceChildren(turn("← Previous page", page - 1), element("span", {}, `${page} of ${number(pages)}`), turn("Next page →", page + 1));
      $("pages").hidden = pages === 1;
      $("list").scrollTop = 0;
    }
    for (const link of $("results").querySelectorAll(".or-row")) link.setAttribute("aria-current", wide.matches && link.dataset.trial === study.ids[rows[reading]]);
    if (state.has("trial")) $("results").querySelector(`[data-trial="${study.ids[rows[reading]]}"]`)?.scrollIntoView({ block: "nearest" });
  }

  const read = (row) => row !== undefined && change((next) => next.set("trial", study.ids[row]), true);

  function line(row) {
    const [id, item] = [study.ids[row], trialRow({ study, row }, trialUrl(row), viewOf())];
    item.firstChild.onclick = (event) => {
      if (!wide.matches || !plainClick(event) || !selected?.counts) return;
      event.preventDefault();
      read(row);
    };
    item.append(element("input", { type: "checkbox", value: id, title: "Pick to compare", "aria-label": `Pick ${id.slice(0, 8)} to compare`, checked: picked.has(id), change: () => pick(id) }));
    return item;
  }

  /** Picks stay in sight whatever the filters hide. A third replaces the first. */
  function pick(id) {
    if (!picked.delete(id)) picked.add(id);
    if (picked.size > 2) picked.delete([...picked][0]);
    for (const box of $("results").querySelectorAll("input")) box.checked = picked.has(box.value);
    const [a, b] = picked;
    $("picked").hidden = !a;
    $("picked").replaceChildren("Picked:", ...[...picked].map((other) => button(`${other.slice(0, 8)} ×`, () => pick(other), { class: "or-chip or-id", title: "Drop this pick" })),
      b ? element("a", { id: "compare", class: "or-button", href: `compare.html#a=${a}&b=${b}` }, "Compare these two") : "Tick one more to compare them.");
  }

  async function drawReader(turn) {
    const { rows } = selected;
    const row = rows[reading];
    $("reader").hidden = row === undefined || !wide.matches;
    if ($("reader").hidden) return;
    const [article, view] = [transcript.prepare(await study.article(row)), viewOf()];
    if (turn !== latest) return;
    $("previous").disabled = !reading;
    $("next").disabled = reading === rows.length - 1;
    $("place").textContent = `${number(reading + 1)} of ${number(rows.length)}`;
    $("outcome").replaceChildren(...outcomes({ study, row }, view.columns));
    Object.assign($("open"), { href: trialUrl(row), textContent: `Open ${study.ids[row].slice(0, 8)}` });
    $("record").replaceChildren(article);
    const hit = view.hits && transcript.highlightHits(article, view.hits);
    transcript.reveal($("record"), hit ?? transcript.highlight(article, `stage-${view.stage ?? article.dataset.opens}`));
  }

  let typing;
  function submit() {
    clearTimeout(typing);
    const words = $("query").value.trim();
    if (words === (state.get("q") ?? "")) return;
    change((next) => setOrDelete(next, "q", words), state.has("q") && Boolean(words));
  }
  $("query").oninput = () => {
    clearTimeout(typing);
    if (!/^[^"“”]*["“”][^"“”]*$/.test($("query").value)) typing = setTimeout(submit, 350); // not while a phrase is still open
  };
  $("search").onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  $("sort").onchange = () => change((next) => setOrDelete(next, "sort", $("sort").value));
  $("count").onchange = $("by").onchange = () => change((next) => ["count", "by"].forEach((key) => next.set(key, $(key).value)), true);
  $("counts").ontoggle = () => {
    if ($("counts").open) drawCounts();
    else if (state.has("count")) change((next) => ["count", "by"].forEach((key) => next.delete(key)), true);
  };
  $("random").onclick = () => {
    const row = selected.rows[Math.floor(Math.random() * selected.rows.length)];
    if (wide.matches) read(row);
    else location.assign(trialUrl(row));
  };
  $("csv").onclick = () => counts.download(study, selected.rows, progress)
    .catch((error) => $("trouble").replaceChildren(failure(error, $("csv").onclick))).finally(() => ($("progress").hidden = true));
  $("previous").onclick = () => read(selected.rows[reading - 1]);
  $("next").onclick = () => read(selected.rows[reading + 1]);
  addEventListener("keydown", (event) => stepOf(event) && wide.matches && read(selected?.rows[reading + stepOf(event)]));
  addEventListener("hashchange", refresh);
  wide.onchange = refresh;
  addEventListener("pageshow", () => setTimeout(showQuery)); // WebKit empties the box on the way back
  const typedMeanwhile = $("query").value.trim();
  if (typedMeanwhile && !new URLSearchParams(location.hash.slice(1)).has("q")) change((next) => next.set("q", typedMeanwhile), true);
  else refresh();
})();
