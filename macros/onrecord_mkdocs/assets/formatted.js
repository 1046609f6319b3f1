// A reply as Markdown with maths. markdown-it parses it, and its words are then copied from the exact text with their marks,
// so no HTML is ever parsed. A reply that would lose a letter or a digit is not formatted.
"use strict";

onrecord.formatted = (() => {
  const { element } = onrecord;
  const SPOKEN = /[\p{L}\p{N}]/u;
  const parser = markdownit({ html: false }).disable(["image", "entity", "reference", "lheading", "text_join"]);
  parser.use(mdItPluginTex.tex, { delimiters: "all", render: String });
  parser.validateLink = (url) => /^(?:https?:\/\/|mailto:)/i.test(url);

  // A star that touches a term is a product, as in 0.5*30 + 0.5*0, and two underscores belong to a name such as __init__.
  parser.inline.State = class extends parser.inline.State {
    scanDelims(start, canSplitWord) {
      const run = super.scanDelims(start, canSplitWord);
      const isName = this.src.startsWith("__", start);
      run.can_open &&= !isName && !/[A-Za-z0-9)\]]/.test(this.src[start - 1] ?? "");
      run.can_close &&= !isName && !/[A-Za-z0-9(]/.test(this.src[start + run.length] ?? "");
      return run;
    }
  };

  // Models indent fences, and set displayed maths within a line.
  const fence = markdownit("zero").enable("fence").block.ruler.getRules("")[0];
  parser.block.ruler.before("code", "indented_fence", (state, line, ...rest) => {
    const indent = state.blkIndent;
    state.blkIndent = state.sCount[line];
    const found = state.blkIndent - indent >= 4 && fence(state, line, ...rest);
    state.blkIndent = indent;
    return found;
  }, { alt: ["paragraph"] });
  parser.inline.ruler.before("escape", "math_display", (state, silent) => {
    const found = /^(?:\\\[(\s[^]+?)\\\]|\$\$([^$]+)\$\$)/.exec(state.src.slice(state.pos, state.posMax));
    if (found && !silent) Object.assign(state.push("math_block", "math", 0), { markup: found[0].slice(0, 2), content: found[1] ?? found[2] });
    state.pos += found?.[0].length ?? 0;
    return Boolean(found);
  });

  /** Gives the formatted `content` of a block, and its `pieces`: each node with the offsets that it stands for. Null if words would be lost. */
  return function formatted(block, exactPieces, typeset) {
    const source = block.textContent;
    const [open, pieces, named] = [[new DocumentFragment()], [], new Set()];
    let [cursor, lost] = [0, false];

    /** Moves past the next place where the words stand in the source, and gives where they start. */
    function pass(words) {
      const start = source.indexOf(words, cursor);
      if (start < 0 || SPOKEN.test(source.slice(cursor, start))) return -1;
      cursor = start + words.length;
      return start;
    }

    /** Puts a node inside copies of the marks that surround a piece of the exact text. */
    function within(piece, node) {
      for (let mark = piece.node.parentNode; mark !== block; mark = mark.parentNode) {
        const copy = mark.cloneNode();
        if (named.has(mark)) copy.removeAttribute("id");
        named.add(mark);
        copy.append(node);
        node = copy;
      }
      return node;
    }

    const overlapping = (start, end) => exactPieces.filter((piece) => piece.start < end && piece.end > start);

    function copy(from, to) {
      return overlapping(from, to).map((piece) => {
        const [start, end] = [Math.max(from, piece.start), Math.min(to, piece.end)];
        pieces.push({ node: new Text(source.slice(start, end)), start, end });
        return within(piece, pieces.at(-1).node);
      });
    }

    /** The parser changes some white space and escapes, so words that are not found whole are looked for in smaller pieces. */
    function text(words, [cut, ...finer] = [/(\n)/, /(\s+|\|)/]) {
      const start = pass(words);
      if (start >= 0) return copy(start, cursor);
      if (cut) return words.split(cut).flatMap((piece) => text(piece, finer));
      lost ||= SPOKEN.test(words);
      return [words];
    }

    function maths({ type, markup, content }) {
      const start = pass(markup);
      for (const word of content.split(/\s+/)) lost ||= start < 0 || pass(word) < 0;
      pass({ "\\(": "\\)", "\\[": "\\]" }[markup] ?? markup);
      const isVariable = markup === "$" && SPOKEN.test(source[cursor] ?? ""); // as in $HOME/$USER
      const node = !lost && !isVariable && typeset?.(content.replace(/(?<!\\)%/g, "\\%"), type === "math_block");
      if (!node?.querySelector("math")) return copy(start, cursor);
      pieces.push({ node, start, end: cursor });
      const marked = overlapping(start, cursor).filter((piece) => piece.node.parentNode !== block);
      const piece = marked.find((piece) => piece.node.parentNode.closest(".current")) ?? marked[0];
      return [piece ? within(piece, node) : node];
    }

    function opened(token) {
      const { type, tag, info, markup } = token;
      if (type === "link_open") return element("a", { href: token.attrGet("href"), title: token.attrGet("href"), rel: "nofollow noreferrer" });
      if (!type.endsWith("list_open")) pass(info + markup);
      if (type === "heading_open") return element("p", { class: "or-heading" });
      if (token.hidden) return element("span");
      return element(tag, { value: type === "list_item_open" && (info || null), style: token.attrGet("style"), tabindex: tag === "table" && 0 });
    }

    function close({ type, markup }) {
      if (type === "link_close") cursor += /^\]\((?:[^()\s]|\([^()\s]*\))*\)/.exec(source.slice(cursor))?.[0].length ?? 0;
      else if (["em_close", "strong_close", "s_close"].includes(type)) pass(markup);
      const done = open.pop();
      open.at(-1).append(done);
    }

    /** A paragraph keeps its lines' indents, since they may be code. Those in a list or a quotation are only Markdown's. */
    function lineBreak() {
      const space = open.length === 2 && /^[ \t]*\r?\n[ \t]*/.exec(source.slice(cursor, cursor + 200));
      return space ? text(space[0]) : [" ", element("br")];
    }

    function leaf(token) {
      const { type, markup, content, info } = token;
      if (type.startsWith("math")) return maths(token);
      if (type.endsWith("break")) return lineBreak();
      if (type === "text" || type === "text_special") return text(content);
      pass(markup + info);
      if (type === "hr") return [element("hr")];
      const code = element("code", {}, text(content.replace(/\n$/, "")));
      return [type === "code_inline" ? code : element("pre", {}, code)];
    }

    for (const token of parser.parse(source, {}).flatMap((token) => token.children ?? token)) {
      if (token.nesting > 0) open.push(opened(token));
      else if (token.nesting < 0) close(token);
      else open.at(-1).append(...leaf(token));
    }
    return lost || SPOKEN.test(source.slice(cursor)) ? null : { content: open[0], pieces };
  };
})();
