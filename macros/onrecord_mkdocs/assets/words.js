// When typed words stand in a text. It follows the rules for quotations, except that letter case does not count,
// and that a search may stop at a hyphen or a possessive.
// tests/browser/words.json holds the cases on which this file and the Python must agree.
"use strict";

onrecord.words = (() => {
  const INVISIBLE = "[\\u200b\\u00ad\\ufeff]";
  const ALIKE = ["'‘’‚‛", '"“”„‟', "-\u2010\u2011\u2212"];
  const UNSPACED = /[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u1950-\u1aaf\u3005-\u3007\u3040-\u30ff\u3100-\u312f\u31f0-\u31ff\u3400-\u4dbf\u4e00-\u9fff\ua000-\ua4cf\uf900-\ufaff\uff66-\uff9f\u{20000}-\u{3ffff}]/u;
  const INSIDE = /[a0_]\|[a0_]|[a0]\|['-][a0]|[a0]['-]\|[a0]|0\|[.,/:^–⁄]0|0[.,/:^–⁄]\|0|0\|[/^]-0|0[/^]\|-0|[-+±]\|[$€£¥]?\.?0|[-+±][$€£¥]\|0|(?<![a.])\.\|0|0\|[%‰]/;
  const MARKS = "[*_`]*";
  const LINE_MARKERS = "(?:(?<=\\n[^\\S\\n]*)(?:(?:#{1,6}|[-*+•]|\\d{1,3}[.)])[^\\S\\n]+|>+[^\\S\\n]*)+\\s*)?";
  const PAIRED = /(?<![\p{L}\p{N}*_`])([*_`]+)(?=[^\s*_`])([^]*?[^\s*_`])\1(?![\p{L}\p{N}])/gu;

  const isWord = (char) => /[\p{L}\p{N}\p{Mn}\p{Mc}]/u.test(char) && !UNSPACED.test(char) && char !== "\ufe0f";
  const plain = (char) => ALIKE.find((variants) => variants.includes(char))?.[0] ?? char;
  const visible = (text) => text.replace(new RegExp(INVISIBLE, "g"), "").normalize("NFC");
  const escaped = (text) => text.replace(/[.*+?^${}()|[\]\\/]/g, "\\$&");

  /** The words under which the index files a text. wordindex.py splits in the same way. */
  function split(text) {
    const lower = visible(text).replaceAll("İ", "i").toLowerCase().replaceAll("ς", "σ");
    return lower.replace(/[^\p{L}\p{N}]+/gu, " ").replace(new RegExp(UNSPACED, "gu"), " $& ").split(" ").filter(Boolean);
  }

  function shape(char) {
    if (/\p{Nd}/u.test(char)) return "0";
    return isWord(char) ? "a" : plain(char).replace("|", "¦");
  }

  /** The text with the marks of its emphasis made invisible, so that offsets still hold. */
  const undecorated = (text) => text.replace(PAIRED, (_, marks, inner) => "\u200b".repeat(marks.length) + undecorated(inner) + "\u200b".repeat(marks.length));

  /** Whether a cut at this offset is outside every word and number. */
  function isEdge(text, at) {
    const from = Math.max(0, at - 200);
    const near = undecorated(text.slice(from, at + 200));
    const [left, right] = [[...visible(near.slice(0, at - from))].slice(-4), [...visible(near.slice(at - from))].slice(0, 4)];
    if (!left.length || !right.length || /\s/.test(left.at(-1) + right[0])) return true;
    if (/[\p{M}\u{1f3fb}-\u{1f3ff}\u200c\u200d]/u.test(right[0]) || /[\u200c\u200d]/.test(left.at(-1))) return false;
    return !INSIDE.test(`${left.map(shape).join("")}|${right.map(shape).join("")}`);
  }

  /** A search for "climate change" also finds "anti-climate change", "climate change-related" and "climate change's". */
  function standsWhole(text, start, end) {
    const afterHyphen = /\p{L}[-\u2010\u2011]$/u.test(text.slice(Math.max(0, start - 2), start));
    const beforeJoint = /^(?:[-\u2010\u2011]\p{L}|['’]s(?![\p{L}\p{N}]))/iu.test(text.slice(end, end + 3));
    return (afterHyphen || isEdge(text, start)) && (beforeJoint || isEdge(text, end));
  }

  function patternOf(typed) {
    const chars = [...visible(typed).trim().replace(/\s+/g, " ")];
    return chars.map((char, at) => {
      if (char === " ") return `${MARKS}${INVISIBLE}*\\s[\\s\\u200b\\u00ad]*${LINE_MARKERS}${MARKS}`;
      const spellings = new Set(ALIKE.find((variants) => variants.includes(char)) ?? [char, char.normalize("NFD")]);
      const next = chars[at + 1] ?? " ";
      const between = next === " " ? "" : `${INVISIBLE}*${isWord(char) && isWord(next) ? "" : MARKS}`;
      return `(?:${[...spellings].map(escaped).join("|")})${between}`;
    }).join("");
  }

  /** A function that gives every [start, end] at which the typed words stand whole in a text. */
  function phrase(typed) {
    const pattern = new RegExp(patternOf(typed), "giu");
    return function* (text) {
      for (let at = 0; at < text.length; ) {
        pattern.lastIndex = at;
        const found = pattern.exec(text);
        if (!found) return;
        const [start, end] = [found.index, found.index + found[0].length];
        const whole = standsWhole(text, start, end);
        if (whole) yield [start, end];
        at = whole ? end : start + [...found[0]][0].length;
      }
    };
  }

  /** The same, for one word as the index has it: whole, or as the beginning of longer ones. */
  function word(typed, isPrefix) {
    const pattern = new RegExp(`(?<![\\p{L}\\p{N}])${patternOf(typed)}${isPrefix ? "[\\p{L}\\p{N}]*" : "(?![\\p{L}\\p{N}])"}`, "giu");
    return (text) => [...text.matchAll(pattern)].map((found) => [found.index, found.index + found[0].length]);
  }

  return { split, isEdge, phrase, word, UNSPACED };
})();
