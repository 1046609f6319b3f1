// What findings and record pages share. Stored text only ever enters a page as text nodes or as HTML that the build escaped.
"use strict";

window.onrecord ??= (() => {
  const root = new URL("../../", document.currentScript.src);
  const MOST_KEPT = 500; // unpacked files, so that a search of a large study fits in memory

  function element(tag, attributes = {}, ...children) {
    const made = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) {
      if (typeof value === "function") made.addEventListener(name, value);
      else if (value !== false && value != null) made.setAttribute(name, value === true ? "" : value);
    }
    made.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
    return made;
  }

  const button = (words, click, attributes = {}) => element("button", { type: "button", click, ...attributes }, words);
  const number = (value) => value.toLocaleString("en");
  const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
  const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

  /** Remembers what an async function gave for the last `most` keys. A failure is forgotten, so that it can be tried again. */
  function remembered(make, most = Infinity) {
    const kept = new Map();
    return (key) => {
      if (!kept.has(key)) {
        if (kept.size >= most) kept.delete(kept.keys().next().value);
        kept.set(key, make(key));
        kept.get(key).catch(() => kept.delete(key));
      }
      return kept.get(key);
    };
  }

  /** Runs a script, and gives what it handed to `receive`, since a page opened from disk may not fetch. Code runs in order. */
  async function run(path) {
    const script = element("script", { src: new URL(path, root) });
    await new Promise((onload, fail) => {
      Object.assign(script, { async: !path.startsWith("assets/"), onload, onerror: () => fail(new Error(`${path} could not be loaded.`)) });
      document.head.append(script);
    }).finally(() => script.remove());
    return script.received;
  }
  const load = remembered(run);
  const receive = (data) => (document.currentScript.received = data);
  const scripts = (...names) => Promise.all(names.map((name) => load(`assets/onrecord/${name}.js`)));

  /** Undoes `packed` in packing.py. The result reads as `.json()` or `.arrayBuffer()`. */
  function unpack(text) {
    const data = new Uint8Array(parseInt(text));
    for (let at = text.indexOf(" ") + 1, held = 0, bits = 0, done = 0; done < data.length; at++) {
      held = (held << 7) | text.charCodeAt(at);
      if ((bits += 7) >= 8) data[done++] = held >> (bits -= 8);
    }
    return new Response(new Blob([data]).stream().pipeThrough(new DecompressionStream("deflate")));
  }
  const loadPacked = remembered(async (path) => unpack(await run(path)).json(), MOST_KEPT);

  /** Gives a function that sets TeX as MathML. What it cannot read stays as text. */
  const maths = remembered(async () => {
    document.head.append(element("link", { rel: "stylesheet", href: new URL("assets/onrecord/temml.css", root) }));
    await scripts("temml.min").catch(() => {}); // it is missing where onrecord was installed without npm
    return (tex, displayMode) => {
      const node = element("span", { class: displayMode ? "or-maths or-displayed" : "or-maths", title: tex.trim() });
      try {
        temml.render(tex, node, { displayMode, throwOnError: true, maxSize: [20, 200] });
      } catch {
        node.textContent = tex;
      }
      return node;
    };
  });

  const failure = (error, retry) => element("p", { class: "or-notice", role: "alert" }, error.message, " ", button("Try again", retry, { class: "or-button" }));
  const plainClick = (event) => !(event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);

  /** -1 or 1 for a key that steps through trials, and otherwise 0. */
  function stepOf(event) {
    if (!plainClick(event) || event.target.closest?.("input:not([type=checkbox]), select, textarea, .or-scroll")) return 0;
    return { j: 1, ArrowRight: 1, k: -1, ArrowLeft: -1 }[event.key] ?? 0;
  }

  /** Keeps a value if one is given, and gives what is kept, on any page of the site. */
  function stored(name, value, storage = "localStorage") {
    const key = `${root.pathname}.onrecord-${name}`;
    try {
      if (value) window[storage].setItem(key, value);
      return window[storage].getItem(key);
    } catch {
      return null; // storage may be full, or closed to a page opened from disk
    }
  }
  const chosenScheme = (scheme) => stored("scheme", scheme);

  /** Says that a table scrolls, and blurs any column that is partly hidden, since 1/16 cut short would read as 1/1. */
  function cueScrolling(box) {
    const [frame, heads] = [box.getBoundingClientRect(), [...(box.querySelector("tr")?.cells ?? [])]];
    const scrolls = box.scrollWidth > box.clientWidth + 1;
    const left = heads[0]?.getBoundingClientRect().right;
    const cut = heads.map((head, at) => {
      const [column, inset] = [head.getBoundingClientRect(), 6];
      return scrolls && at > 0 && column.width < frame.right - left && (column.left + inset < left || column.right - inset > frame.right);
    });
    box.classList.toggle("or-scrolls", scrolls);
    for (const row of box.querySelectorAll("tr")) [...row.cells].forEach((cell, at) => cell.classList.toggle("or-cut", Boolean(cut[at])));
  }
  const resizing = new ResizeObserver((entries) => entries.forEach(({ target }) => requestAnimationFrame(() => cueScrolling(target))));
  const watchTables = () => document.querySelectorAll(".or-scroll").forEach((box) => resizing.observe(box));
  addEventListener("scroll", ({ target }) => target.matches?.(".or-scroll") && cueScrolling(target), true);
  addEventListener("DOMContentLoaded", watchTables);

  // A record page has no theme to set its scheme, and this script runs there before the body is drawn.
  if (!document.body) {
    document.documentElement.dataset.mdColorScheme = chosenScheme() ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "slate" : "default");
    document.head.append(element("link", { rel: "icon", href: new URL("assets/onrecord/icon.svg", root) }));
    addEventListener("DOMContentLoaded", () => scripts("header"));
  }

  return { root, element, button, number, count, clipped, remembered, load, receive, scripts, unpack, loadPacked, maths, failure, plainClick, stepOf, stored, chosenScheme, watchTables };
})();
