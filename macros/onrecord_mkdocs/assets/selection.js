// The trials that an address selects. The browser keeps this state after its #, and hands it to a trial's page after a ?.
"use strict";

onrecord.selection = (() => {
  const { search } = onrecord;
  const MISSING = "∅";
  let kept = { key: null, search: null };

  /** How a value is written in an address. A missing one is followed by its reason. */
  const keyOf = (column, code) => column.values[code] ?? `${MISSING} ${column.labels[code]}`;

  function chosenCodes(column, state) {
    const wanted = new Set(state.getAll(`f.${column.name}`));
    return column.values.map((value, code) => wanted.has(keyOf(column, code)) || (value === null && wanted.has(MISSING)));
  }

  function scopesOf(state) {
    const named = (state.get("in") ?? "").split(",").filter((scope) => Object.hasOwn(search.SCOPES, scope));
    return named.length ? named : Object.keys(search.SCOPES);
  }

  async function searchOf(study, state) {
    const [query, scopes] = [(state.get("q") ?? "").trim(), scopesOf(state)];
    const key = JSON.stringify([query, scopes]);
    if (kept.key !== key) kept = { key, search: query ? await search.start(study, query, scopes) : null };
    return kept.search;
  }

  /** The rows that the set and the `differ` filter leave, in the set's order. Those that are left out of the results come only if asked for. */
  function startingRows(study, state, set, named) {
    let rows = [...study.ids.keys()].filter((row) => study.isLeftOut(row) === state.has("left") || row === named);
    if (set) {
      const groups = set.groups.filter((_, at) => !state.has("group") || Number(state.get("group")) === at);
      rows = [...new Set(groups.flatMap((group) => group.members.filter((member) => member.study === study).map((member) => member.row)))];
    }
    const [first, second] = state.getAll("differ").map(study.column);
    if (!first || !second) return rows;
    return rows.filter((row) => {
      const values = [first, second].map((column) => column.values[column.codes[row]]);
      return !values.includes(null) && values[0] !== values[1];
    });
  }

  /** Blanks come last in either direction. Codes are already in the column's own order. */
  function sort(rows, study, order) {
    const column = study.column(order.replace(/^-/, ""));
    if (!column) return;
    const rank = (row) => (column.values[column.codes[row]] === null ? column.values.length : column.codes[row] * (order[0] === "-" ? -1 : 1));
    rows.sort((a, b) => rank(a) - rank(b));
  }

  /** Gives the selected `rows`, and `counts`: each column's tally as if it alone were not filtered, so that it says what a click would give.
      While a search reads, `progress` is given the rows so far. If it returns false, the result is null. */
  async function select(study, state, progress = () => true) {
    const [set, found] = await Promise.all([state.has("set") ? onrecord.trialSet(state.get("set")) : null, searchOf(study, state)]);
    const active = study.columns.filter(({ name }) => state.has(`f.${name}`)).map((column) => ({ column, allowed: chosenCodes(column, state) }));
    const unmet = (row) => active.filter(({ column, allowed }) => !allowed[column.codes[row]]);
    let candidates = startingRows(study, state, set, found?.named);
    sort(candidates, study, state.get("sort") ?? "");
    if (found) {
      const [wanted, near] = [0, 1].map((misses) => candidates.filter((row) => unmet(row).length === misses));
      const tell = (done, total) => progress({ done, total, rows: wanted.filter((row) => found.found[row]), set, search: found });
      if (!(await found.read([...wanted, ...near], tell))) return null;
      candidates = candidates.filter((row) => found.found[row]);
    }
    const counts = new Map(study.columns.map((column) => [column, new Uint32Array(column.values.length)]));
    const rows = [];
    for (const row of candidates) {
      const missed = unmet(row);
      if (!missed.length) rows.push(row);
      else if (missed.length === 1) counts.get(missed[0].column)[missed[0].column.codes[row]]++;
    }
    for (const [{ codes }, tally] of counts) for (let at = 0; at < rows.length; at++) tally[codes[rows[at]]]++;
    return { rows, counts, set, search: found };
  }

  return { select, keyOf, chosenCodes, scopesOf };
})();
