// The records browser's filters, and the chips that show which are on.
"use strict";

onrecord.facets = (study, change) => {
  const { element, button, number, count, clipped } = onrecord;
  const { keyOf, chosenCodes } = onrecord.selection;
  const [FIRST_VALUES, MORE_VALUES, FIRST_OPEN, MOST_FACETS] = [12, 200, 2, 60];
  const facets = new Map();

  function facetOf(column) {
    if (!facets.has(column)) {
      const list = element("div");
      const narrow = column.values.length > FIRST_VALUES && element("input", { type: "search", placeholder: "Find a value", "aria-label": `Find a value of ${column.title}`, input: () => drawFacet(facet) });
      const open = (facets.size < FIRST_OPEN || ["design", "factor"].includes(column.kind)) && !narrow && column.name !== "repeat";
      const facet = { column, list, narrow, most: FIRST_VALUES, box: element("details", { class: "facet", open }, element("summary", {}, column.title), narrow, list) };
      facets.set(column, facet);
    }
    return facets.get(column);
  }

  /** Writes a column's filter afresh, with one value turned on or off. */
  const toggle = (column, chosen, code) => change((next) => {
    next.delete(`f.${column.name}`);
    chosen.forEach((on, other) => on !== (other === code) && next.append(`f.${column.name}`, keyOf(column, other)));
  });

  function drawFacet(facet) {
    const { column, list, narrow, box, most, counts, chosen } = facet;
    const words = narrow ? narrow.value.toLowerCase() : "";
    const codes = [...column.labels.keys()];
    const fitting = codes.filter((code) => counts[code] && !chosen[code] && column.labels[code].toLowerCase().includes(words));
    const shown = [...codes.filter((code) => chosen[code]), ...fitting.slice(0, most)].sort((a, b) => a - b);
    if (chosen.includes(true)) box.open = true;
    list.replaceChildren(...shown.map((code) => element("label", { class: column.values[code] === null && "none" },
      element("input", { type: "checkbox", name: column.name, value: keyOf(column, code), checked: chosen[code], "data-focus": `${column.name} ${code}`, change: () => toggle(column, chosen, code) }),
      element("bdi", { title: column.labels[code].slice(0, 400) }, clipped(column.labels[code], 100) || "(empty)"),
      element("small", {}, number(counts[code])))));
    const showMore = () => {
      drawFacet(Object.assign(facet, { most: most + MORE_VALUES }));
      list.querySelectorAll("input")[most]?.focus();
    };
    if (fitting.length > most) list.append(button(`${number(fitting.length - most)} more`, showMore, { class: "link" }));
  }

  function disagreement(state) {
    const current = JSON.stringify(state.getAll("differ"));
    return study.codings.map((pair) => {
      const on = JSON.stringify(pair) === current;
      const flip = () => change((next) => {
        next.delete("differ");
        if (!on) pair.forEach((name) => next.append("differ", name));
      });
      return element("label", { class: "differ" }, element("input", { type: "checkbox", checked: on, "data-focus": `differ ${pair}`, change: flip }), element("span", {}, differWords(pair)));
    });
  }

  const differWords = (pair) => `${pair.map((name) => study.column(name)?.title ?? name).join(" and ")} disagree`;

  /** The outcome comes first, as the index lists it. A column that cannot narrow this selection is left out. */
  function filters(state, { counts }) {
    const telling = study.columns.filter((column) => {
      if (column.name === "repeat" && study.imported) return state.has("f.repeat");
      const present = column.values.filter((_, code) => counts.get(column)[code]);
      return state.has(`f.${column.name}`) || (present.length > 1 && present.some((value) => value !== null));
    });
    const boxes = telling.filter((column, at) => at < MOST_FACETS || state.has(`f.${column.name}`)).map((column) => {
      const facet = Object.assign(facetOf(column), { counts: counts.get(column), chosen: chosenCodes(column, state) });
      drawFacet(facet);
      return facet.box;
    });
    const codings = study.codings.length ? [element("div", { class: "facet" }, element("b", {}, "Where labels differ"), disagreement(state))] : [];
    const unlisted = telling.length - boxes.length;
    return [...boxes, ...codings, ...(unlisted ? [element("p", { class: "or-aside" }, `The CSV file has ${count(unlisted, "more column")}.`)] : [])];
  }

  function chips(state, { set }) {
    const chip = (name, words, ...keys) => button([name ? [element("small", {}, name), " "] : null, element("bdi", {}, clipped(words, 120)), element("span", { "aria-hidden": "true" }, " ×")],
      () => change((next) => keys.forEach((key) => next.delete(key))), { class: "or-chip", title: "Remove this filter" });
    const ofColumns = study.columns.filter(({ name }) => state.has(`f.${name}`)).map((column) => {
      const chosen = chosenCodes(column, state);
      const labels = column.labels.filter((_, code) => chosen[code]);
      return chip(column.title, (labels.length ? labels : state.getAll(`f.${column.name}`)).join(" or "), `f.${column.name}`);
    });
    return [
      ...ofColumns,
      state.has("differ") && chip("", differWords(state.getAll("differ")), "differ"),
      set && chip(`behind ${set.value || "a number"}`, state.has("group") ? (set.groups[state.get("group")]?.label ?? "") : set.title, "set", "group"),
      state.has("q") && chip("search", state.get("q"), "q"),
      state.has("left") && chip("", "left out of the results", "left"),
    ].filter(Boolean);
  }

  return { filters, chips };
};
