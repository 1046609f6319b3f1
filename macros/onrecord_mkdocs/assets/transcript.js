// A trial's record, wherever it is shown: marking spans, and the three views of a reply.
"use strict";

onrecord.transcript = (() => {
  const { element, button, scripts, stored } = onrecord;
  const SPAN = /^(.+)-(prompt|reasoning|calls|answer|delivery)-(\d+-\d+(?:_\d+-\d+)*)$/;
  const VIEWS = { formatted: "Formatted", exact: "Plain text", came: "As it came" };
  const [MARKDOWN, MATHS] = [/[*`#|$>]|\\[[(]|\]\(|\b_|^\s*(?:[-+]|\d+[.)])\s/m, /\$[^$]+\$|\\[[(]/];
  const LONGEST_FORMATTED = 200_000;
  const formattedBlocks = new WeakMap(); // for each, a copy that holds its exact text, and its pieces
  let [chosenView, typeset] = [stored("view") ?? "formatted", null];

  const codePoints = (text) => [...text].length;
  const nameOf = (stage) => stage.dataset.stage ?? stage.id.slice("stage-".length);
  const stageOf = (block) => nameOf(block.closest(".or-stage"));

  const exactOf = (block) => formattedBlocks.get(block)?.exact ?? block;

  /** Each text node of a block, with its UTF-16 offsets. */
  function piecesOf(block) {
    const [walker, pieces] = [document.createTreeWalker(block, NodeFilter.SHOW_TEXT), []];
    for (let start = 0, node; (node = walker.nextNode()); start += node.length) pieces.push({ node, start, end: start + node.length });
    return pieces;
  }

  /** The stored text of a node, with the characters that HTML cannot hold put back. */
  function storedText(node) {
    if (node.nodeType === Node.TEXT_NODE) return node.data;
    return node.dataset?.code ? String.fromCharCode(node.dataset.code) : [...exactOf(node).childNodes].map(storedText).join("");
  }

  /** Wraps stretches of a block's text, given in order as UTF-16 offsets. No character is added or lost. */
  function wrap(block, stretches, make) {
    let [at, next] = [0, 0];
    for (let { node, end } of piecesOf(block)) {
      while (next < stretches.length && at < end && stretches[next][0] < end) {
        const [from, to] = [Math.max(at, stretches[next][0]), Math.min(end, stretches[next][1])];
        if (from < to) {
          const inside = node.splitText(from - at);
          node = inside.splitText(to - from);
          const wrapper = make(stretches[next]);
          inside.replaceWith(wrapper);
          wrapper.append(inside);
          at = to;
        }
        if (stretches[next][1] > end) break;
        next++;
      }
      at = end;
    }
  }

  /** Where a block starts in a part of a stage, if it is in it. A delivery also stands for the prompt that repeats it. */
  function offsetIn(block, stage, part) {
    if (block.dataset.part === part && stageOf(block) === stage) return Number(block.dataset.offset ?? 0);
    const [, repeatedIn, offset] = block.dataset.repeated?.match(/^(.+) (\d+)$/) ?? [];
    return part === "prompt" && repeatedIn === stage ? Number(offset) : null;
  }

  function markSpan(article, id) {
    const [, stage, part, pieces] = id.match(SPAN);
    for (const block of article.querySelectorAll(".or-text")) {
      const offset = offsetIn(block, stage, part);
      if (offset === null) continue;
      const chars = [...block.textContent];
      const units = (point) => chars.slice(0, Math.max(0, point - offset)).join("").length;
      wrap(block, pieces.split("_").map((piece) => piece.split("-").map(units)), () => element("mark", { class: "linked", "data-span": id }));
    }
  }

  function unfold(node) {
    for (let folded = node; (folded = folded.parentElement?.closest("details")); ) folded.open = true;
    return node;
  }

  function formattable(article) {
    const blocks = article.querySelectorAll(".or-message:not(.or-call, .or-result, .or-error, .or-json) > .or-text");
    return [...blocks].filter((block) => block.textContent.length < LONGEST_FORMATTED && MARKDOWN.test(exactOf(block).textContent));
  }

  /** Loads what the chosen view needs for a record. If that fails, its text stays plain. */
  async function load(article) {
    const blocks = chosenView === "formatted" ? formattable(article) : [];
    const hasMaths = blocks.some((block) => MATHS.test(exactOf(block).textContent));
    await Promise.allSettled([
      blocks.length && scripts("markdown-it.min", "markdown-it-tex.min", "formatted"),
      hasMaths && onrecord.maths().then((loaded) => (typeset = loaded)),
    ]);
  }

  /** Makes a change to the exact texts of a record, and then formats them again if that is its view. */
  function redraw(article, change = () => {}) {
    for (const block of article.querySelectorAll(".or-formatted")) {
      block.replaceChildren(...exactOf(block).childNodes);
      block.classList.remove("or-formatted");
      formattedBlocks.delete(block);
    }
    change();
    for (const block of article.dataset.view === "formatted" && onrecord.formatted ? formattable(article) : []) {
      const made = onrecord.formatted(block, piecesOf(block), typeset);
      if (!made || (block.querySelector(".current") && !made.content.querySelector(".current"))) continue;
      formattedBlocks.set(block, { exact: element("div", {}, [...block.childNodes]), pieces: made.pieces });
      block.append(made.content);
      block.classList.add("or-formatted");
    }
  }

  /** Highlights what an address names: STAGE-PART-START-END, or stage-NAME. Gives the node to scroll to. */
  function highlight(article, id) {
    const named = () => [...article.querySelectorAll("[data-span]")].filter((node) => node.dataset.span === id);
    const stage = [...article.querySelectorAll(".or-stage")].find((section) => `stage-${nameOf(section)}` === id);
    redraw(article, () => {
      article.querySelectorAll("mark.linked").forEach((mark) => mark.replaceWith(...mark.childNodes));
      article.querySelectorAll(".current").forEach((node) => node.classList.remove("current"));
      stage?.classList.add("current");
      if (SPAN.test(id) && !named().some((node) => node.matches("mark"))) markSpan(article, id);
      named().forEach((node) => unfold(node).classList.add("current"));
    });
    return stage ?? named()[0];
  }

  /** Highlights the hits that a search's `hitsIn` finds in a record, and gives the first. */
  function highlightHits(article, hitsIn) {
    let hits;
    redraw(article, () => {
      for (const [block, here] of Map.groupBy((hits = hitsIn(article)), (hit) => hit.block)) {
        wrap(unfold(block), here.map(({ start, end }) => [start, end]).sort((a, b) => a[0] - b[0]), () => element("mark", { class: "current" }));
      }
    });
    return hits[0]?.block.querySelector("mark.current");
  }

  /** The reader's selection within one text, in any view. `start` and `end` count code points in the stage's part. */
  function selected(article) {
    const range = getSelection().isCollapsed ? null : getSelection().getRangeAt(0);
    const block = range && [...article.querySelectorAll(".or-text")].find((text) => range.intersectsNode(text));
    if (!block) return null;
    const pieces = (formattedBlocks.get(block)?.pieces ?? piecesOf(block)).filter(({ node }) => range.intersectsNode(node));
    if (!pieces.length) return null;
    const [first, last] = [pieces[0], pieces.at(-1)];
    const from = first.start + (first.node === range.startContainer && first.node instanceof Text ? range.startOffset : 0);
    const to = last.node === range.endContainer && last.node instanceof Text ? last.start + range.endOffset : last.end;
    const [whole, offset] = [storedText(block), Number(block.dataset.offset ?? 0)];
    const [start, end] = [from, to].map((at) => offset + codePoints(whole.slice(0, at)));
    return { block, stage: stageOf(block), part: block.dataset.part, start, end, text: whole.slice(from, to) };
  }

  function show(article, view) {
    article.dataset.view = view;
    redraw(article);
    for (const came of article.querySelectorAll(".or-came")) came.open = view === "came" || "broken" in came.dataset;
    for (const choice of article.querySelectorAll(".or-views button")) choice.setAttribute("aria-pressed", choice.value === view);
  }

  async function choose(article, view) {
    stored("view", (chosenView = view));
    await load(article);
    if (chosenView === view) show(article, view);
  }

  /** Gives a trial's record its controls. After `load`, it is formatted at once, and nothing moves later. */
  function prepare(article) {
    // To keep pages small, a reply as it came only points to the long texts that stand above it.
    for (const pointer of article.querySelectorAll(".or-came [data-same]")) {
      const same = [...pointer.closest(".or-stage").querySelectorAll(`.or-text[data-part="${pointer.dataset.same}"]`)].at(-1);
      pointer.replaceWith(same.textContent);
    }
    const views = Object.entries(VIEWS).filter(([view]) => view !== "came" || article.querySelector(".or-came"));
    const buttons = views.map(([view, words]) => button(words, () => choose(article, view), { value: view }));
    article.querySelector(".or-transcript").prepend(element("div", { class: "or-views", role: "group", "aria-label": "How to show the text" }, buttons));
    show(article, views.some(([view]) => view === chosenView) ? chosenView : "exact");
    if (!onrecord.formatted) load(article).then(() => onrecord.formatted && redraw(article));
    return article;
  }

  /** Scrolls a pane, and not the page, to a node of the record in it. A short trial's first stage needs no scrolling. */
  function reveal(pane, node) {
    pane.scrollTop = 0;
    if (!node) return;
    const target = node.matches(".or-stage") ? (node.querySelector(".or-generated") ?? node) : node;
    const [box, frame] = [target.getBoundingClientRect(), pane.getBoundingClientRect()];
    if (box.top + Math.min(box.height, 120) > frame.bottom) pane.scrollTop = box.top - frame.top - frame.height / 3;
  }

  return { stageOf, storedText, wrap, highlight, highlightHits, selected, load, prepare, reveal };
})();
