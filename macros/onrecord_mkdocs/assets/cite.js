// Citing from a trial's page: a selection becomes a link to that span, or a macro that quotes it.
"use strict";

(() => {
  const { element, button, words } = onrecord;
  const { storedText, stageOf } = onrecord.transcript;
  const texts = [...document.querySelectorAll(".or-text")];
  const article = document.querySelector(".or-trial");
  const { trial } = article.dataset;
  const page = location.href.split(/[?#]/)[0];

  function selected() {
    const selection = onrecord.transcript.selected(article);
    if (!selection) return null;
    const [block, chars] = [selection.block, [...storedText(selection.block)]];
    let [start, end] = [selection.start, selection.end].map((at) => at - Number(block.dataset.offset ?? 0));
    while (start < end && /\s/.test(chars[start])) start++;
    while (start < end && /\s/.test(chars[end - 1])) end--;
    if (start === end) return null;
    // A cut beside a star is moved outward too, since it may be inside a sum such as 0.5*30.
    const besideStar = (at) => /^(?:\S\*|\*\S)$/.test((chars[at - 1] ?? " ") + (chars[at] ?? " "));
    const isEdge = (at) => !besideStar(at) && words.isEdge(chars.join(""), chars.slice(0, at).join("").length);
    while (!isEdge(start)) start--;
    while (!isEdge(end)) end++;
    return citation(block, chars, start, end);
  }

  function citation(block, chars, start, end) {
    const [stage, { part, offset = 0 }] = [stageOf(block), block.dataset];
    const squeezed = (from, to) => chars.slice(from, to).join("").replace(/\s+/g, " ");
    const cut = squeezed(start, end);
    const [first, last] = [start + Number(offset), end + Number(offset)];
    const where = squeezed(0, end - 1).includes(cut) || Number(offset) ? `, at=${first}` : "";
    return {
      link: `${page}#${stage}-${part}-${first}-${last}`,
      macro: `{{ quote("${trial}/${stage}/${part}", ${JSON.stringify(cut)}${where}) }}`,
    };
  }

  let cited = null;
  const shown = element("input", { readonly: true, "aria-label": "The citation" });
  const told = element("span", { role: "status" });

  async function copy(kind) {
    shown.value = cited[kind];
    try {
      await navigator.clipboard.writeText(cited[kind]);
      told.textContent = "Copied.";
    } catch {
      shown.select();
      told.textContent = document.execCommand("copy") ? "Copied." : "Press Ctrl+C to copy.";
    }
  }

  const copier = (kind, label) => button(label, () => copy(kind), { class: "or-button", mousedown: (event) => event.preventDefault() });
  const bar = element("div", { class: "toolbar cite", role: "group", "aria-label": "Cite the selection", hidden: true }, shown, copier("link", "Copy link"), copier("macro", "Copy quote macro"), told);
  document.querySelector("main").append(bar);

  document.addEventListener("selectionchange", () => {
    if (bar.contains(document.activeElement)) return;
    const before = cited?.link;
    cited = selected();
    bar.hidden = !cited;
    if (cited?.link === before) return;
    shown.value = cited?.macro ?? "";
    told.textContent = "";
  });

  // Selecting by keyboard needs caret browsing, so each text can also be cited whole.
  for (const block of texts.filter((text) => text.textContent.trim())) {
    const citeAll = () => {
      getSelection().selectAllChildren(block);
      cited = selected();
      bar.hidden = false;
      shown.value = cited.macro;
      bar.querySelector("button").focus();
    };
    block.before(element("button", { type: "button", class: "cite-all", "aria-label": `Cite this ${block.dataset.part} of ${stageOf(block)}`, click: citeAll }, "Cite"));
  }
  bar.addEventListener("keydown", (event) => {
    if (event.key === "Escape") bar.hidden = true;
  });
})();
