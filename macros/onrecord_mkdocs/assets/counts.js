// The selected trials counted by group, and as a CSV file.
"use strict";

onrecord.counts = (() => {
  const { element, button, number, clipped } = onrecord;
  const [Z, MOST_VALUES, MOST_GROUPS] = [1.959963984540054, 8, 100];

  /** As score/stats.py computes it. */
  function wilson(k, n) {
    const centre = (k + Z ** 2 / 2) / (n + Z ** 2);
    const half = (Z * Math.sqrt((k * (n - k)) / n + Z ** 2 / 4)) / (n + Z ** 2);
    return [k ? centre - half : 0, k === n ? 1 : centre + half];
  }

  /** In whole percents, with decimals where some would otherwise read as none or all. As `percentage` in evidence/macros/expect.py. */
  function percent(share) {
    const rounded = (places) => Math.round(Number((share * 10 ** (places + 2)).toPrecision(12))) / 10 ** places;
    let places = 0;
    while (share > 0 && share < 1 && places < 9 && [0, 100].includes(rounded(places))) places++;
    return `${rounded(places).toFixed(places)}%`;
  }
  const short = (value) => String(Number(value.toPrecision(4)));
  const byCode = (rows, column) => [...Map.groupBy(rows, (row) => column.codes[row])].sort(([a], [b]) => a - b);

  function rateCell(k, n, narrow) {
    const [low, high] = wilson(k, n);
    const gauge = element("span", { class: "gauge", style: `--low: ${low}; --high: ${high}; --at: ${k / n}` });
    return element("td", {}, button(`${number(k)}/${number(n)}`, narrow, { disabled: !k }), element("small", {}, `${percent(k / n)} (${percent(low)} to ${percent(high)})`), gauge);
  }

  function meanCell(members, column) {
    const values = members.map((row) => column.values[column.codes[row]]).filter((value) => value !== null).map(Number);
    if (!values.length) return element("td", {}, "none");
    const mean = values.reduce((sum, value) => sum + value) / values.length;
    const half = Z * Math.sqrt(values.reduce((sum, value) => sum + (value - mean) ** 2, 0) / (values.length - 1) / values.length);
    return element("td", {}, short(mean), element("small", {}, `of ${number(values.length)}`, values.length >= 30 && half > 0 && ` (${short(mean - half)} to ${short(mean + half)})`));
  }

  /** `narrow` is given the [column, code] pairs of a cell that is clicked. */
  function table(study, rows, shown, by, narrow) {
    const present = byCode(rows, shown);
    const averaged = shown.numeric && present.length > MOST_VALUES;
    const codes = present.sort((a, b) => b[1].length - a[1].length).slice(0, MOST_VALUES).map(([code]) => code).sort((a, b) => a - b);
    const groups = by ? byCode(rows, by) : [[0, rows]];
    const line = ([group, members]) => element("tr", {}, element("th", { scope: "row" }, element("bdi", {}, by ? clipped(by.labels[group], 80) : "all")),
      averaged ? meanCell(members, shown) : codes.map((code) => {
        const k = members.filter((row) => shown.codes[row] === code).length;
        return rateCell(k, members.length, () => narrow([[shown, code], ...(by ? [[by, group]] : [])]));
      }));
    const names = averaged ? [`mean ${shown.title}`] : codes.map((code) => clipped(shown.labels[code], 60));
    const notes = [
      averaged ? "Ranges are 95% normal intervals, given from 30 values up." : "Every selected trial is in the denominator. Ranges are 95% Wilson intervals.",
      "They treat the trials as independent.",
      !averaged && present.length > MOST_VALUES && `These are the ${MOST_VALUES} commonest of ${number(present.length)} values.`,
      groups.length > MOST_GROUPS && `These are the first ${MOST_GROUPS} of ${number(groups.length)} groups.`,
    ];
    return [
      element("div", { class: "or-scroll", tabindex: 0, role: "group", "aria-label": "Counts by group" }, element("table", { class: "or-table" },
        element("thead", {}, element("tr", {}, element("th", { scope: "col", class: "or-key" }, by?.title ?? "trials"), names.map((name) => element("th", { scope: "col" }, element("bdi", {}, name || "(empty)"))))),
        element("tbody", {}, groups.slice(0, MOST_GROUPS).map(line)))),
      element("p", { class: "or-aside" }, notes.filter(Boolean).join(" ")),
    ];
  }

  /** As `onrecord export` writes it: text that a spreadsheet would run stays text. */
  function cell(value) {
    const text = /^'*(?:[\t\r]|\s*[=+\-@])/.test(value) && !/^[+-]?\d+(\.\d+)?([eE][+-]?\d+)?$/.test(value) ? `'${value}` : value;
    return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  }

  async function download(study, rows, progress) {
    const { stageOf, storedText } = onrecord.transcript;
    const lines = [["trial", ...study.columns.map(({ name }) => name), ...study.texts]];
    for (let at = 0; at < rows.length; at += 200) {
      progress(at, rows.length);
      lines.push(...(await Promise.all(rows.slice(at, at + 200).map(async (row) => {
        const parts = Map.groupBy((await study.record(row)).querySelectorAll(".or-text"), (block) => `${stageOf(block)}.${block.dataset.part}`);
        const textOf = (name) => (parts.get(name) ?? []).map(storedText).join("\n\n");
        return [study.ids[row], ...study.columns.map(({ values, codes }) => values[codes[row]] ?? ""), ...study.texts.map(textOf)];
      }))));
    }
    const file = new Blob(["\ufeff", ...lines.map((line) => `${line.map(cell).join(",")}\r\n`)], { type: "text/csv" });
    element("a", { href: URL.createObjectURL(file), download: `${study.name}.csv` }).click();
  }

  return { table, percent, download };
})();
