// Search over a study. The word index and the pair filter only narrow the trials: a phrase is then looked for in their text.
"use strict";

onrecord.search = (() => {
  const { load, loadPacked, unpack, remembered, stored, words } = onrecord;
  // In the order of SCOPES in browser/search.py.
  const SCOPES = { answer: "Answers", reasoning: "Reasoning", calls: "Calls", delivery: "Results", prompt: "Prompts" };
  const [LONGEST_WORD, SHORTEST_PREFIX, PAIR_SHARDS] = [40, 3, 256];
  const AT_ONCE = 6;
  const ENTITIES = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&#13;": "\r" };

  /** A bare word is found in the index alone: by its beginning, or whole if it is short. Anything else is a phrase. */
  function parse(query) {
    const pieces = [...query.matchAll(/\(?["“”„](.+?)["“”][,.;:!?)]*(?=\s|$)|(\S+)/g)];
    return pieces.flatMap(([, quoted, bare]) => {
      const text = quoted?.trim() ?? bare.replace(/(?<=[\p{L}\p{N}])[,.;:!?]+$/u, "");
      const isIndexed = !quoted && !words.UNSPACED.test(text) && text.length <= LONGEST_WORD && /^(?:\p{L}+|[\p{L}\p{N}]{3,})$/u.test(text);
      const isPrefix = isIndexed && text.length >= SHORTEST_PREFIX;
      return text ? { text, isIndexed, isPrefix, words: words.split(text), find: isIndexed ? words.word(text, isPrefix) : words.phrase(text) } : [];
    });
  }

  /** For each trial, whether one of the scopes holds the word. */
  async function trialsWith(study, word, isPrefix, scopes) {
    const [first, second = "\0"] = word;
    const entries = await loadPacked(study.path(`data/words-${(first.codePointAt(0) * 31 + second.codePointAt(0)) % study.shards}.js`));
    const [wanted, found, names] = [[...word].slice(0, LONGEST_WORD).join(""), new Uint8Array(study.ids.length), Object.keys(SCOPES)];
    for (const [entry, scope, postings] of entries) {
      if (!(isPrefix ? entry.startsWith(wanted) : entry === wanted) || !scopes.includes(names[scope])) continue;
      if (Array.isArray(postings)) {
        let row = 0;
        for (const gap of postings) found[(row += gap)] = 1;
      } else {
        const bits = atob(postings);
        for (let row = 0; row < found.length; row++) found[row] |= (bits.charCodeAt(row >> 3) >> (row & 7)) & 1;
      }
    }
    return found;
  }

  function crc32(word) {
    let crc = -1;
    for (const byte of new TextEncoder().encode(word)) {
      crc ^= byte;
      for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
    }
    return ~crc;
  }

  const pairShard = remembered(async (path) => new Uint8Array(await unpack(await load(path)).arrayBuffer()));

  /** A test of whether a chunk may hold these two words in a row. pairfilter.py sets the bits. */
  async function chunksWith(study, first, second) {
    const hash = Math.imul(Math.imul(crc32(first), 0x9e3779b1) + crc32(second), 0x85ebca6b) >>> 0;
    const shard = await pairShard(study.path(`data/pairs-${hash >>> 24}.js`));
    const width = shard.length / PAIR_SHARDS;
    return (chunk) => [16, 8, 0].every((shift) => (shard[((hash >>> shift) & 255) * width + (chunk >> 3)] >> (chunk & 7)) & 1);
  }

  function pairsOf(term) {
    const kept = term.words.filter((word) => !/^[0-9]{1,3}$/.test(word));
    return kept.slice(1, 9).map((word, at) => [kept[at], word]);
  }

  /** A trial's texts, cut straight from its page: building a DOM for each of thousands would be slow. */
  function textsOf(html, scopes) {
    return html.split('<div class="or-text" ').slice(1).flatMap((piece) => {
      const opened = piece.indexOf(">");
      const scope = piece.slice(0, opened).match(/data-scope="(\w+)"/) ?? piece.match(/data-part="(\w+)"/);
      return scopes.includes(scope[1]) ? piece.slice(opened + 1, piece.indexOf("</div>")).replace(/<[^>]*>|&[#\w]+;/g, (found) => ENTITIES[found] ?? "") : [];
    });
  }

  /** `found` says which trials hold every term, among those that `read` has looked at. `named` is the row of an id that was typed. */
  async function start(study, query, scopes) {
    const terms = parse(query);
    const phrases = terms.filter((term) => !term.isIndexed);
    const [lists, filters] = await Promise.all([
      Promise.all(terms.flatMap((term) => term.words.slice(0, 12).map((word) => trialsWith(study, word, term.isPrefix, scopes)))),
      Promise.all(study.pairs ? phrases.flatMap(pairsOf).map((pair) => chunksWith(study, ...pair)) : []),
    ]);
    const possible = Uint8Array.from(study.ids, (_, row) => lists.every((list) => list[row]) && filters.every((mayHold) => mayHold(study.chunkOf(row))));
    const [found, unread] = phrases.length ? [new Uint8Array(possible.length), possible] : [possible, new Uint8Array(possible.length)];
    const named = /^[0-9a-f]{8,20}$/i.test(query) ? study.ids.findIndex((id) => id.startsWith(query.toLowerCase())) : -1;
    if (named >= 0) [found[named], unread[named]] = [1, 0];

    // What has been read is kept for the tab, so that each page of the selection need not read it again.
    const key = JSON.stringify([study.name, study.fingerprint, query, scopes, unread.join("")]);
    const earlier = JSON.parse(stored("search", null, "sessionStorage"));
    if (earlier?.key === key) for (const row of found.keys()) [found[row], unread[row]] = [earlier.found[row], earlier.unread[row]];

    /** Reads the unread among `rows`. `progress` is told how many are done and how many there are, and stops it by returning false. */
    async function read(rows, progress) {
      const wanted = rows.filter((row) => unread[row]);
      const chunks = [...Map.groupBy(wanted, study.chunkOf).values()];
      for (let at = 0, done = 0; at < chunks.length; at += AT_ONCE) {
        if (progress(done, wanted.length) === false) return false;
        await Promise.all(chunks.slice(at, at + AT_ONCE).flat().map(async (row) => {
          const texts = textsOf(await study.html(row), scopes);
          found[row] = phrases.every(({ find }) => texts.some((text) => !find(text).next().done));
          unread[row] = 0;
          done++;
        }));
        await new Promise((resume) => setTimeout(resume)); // so that the page is drawn, and typing is heard
      }
      if (wanted.length) stored("search", JSON.stringify({ key, found: found.join(""), unread: unread.join("") }), "sessionStorage");
      return true;
    }

    /** Every hit in a trial, with what the model wrote first. */
    function hits(article) {
      const rank = (block) => Object.keys(SCOPES).indexOf(block.dataset.scope ?? block.dataset.part);
      const blocks = [...article.querySelectorAll(".or-text")].filter((block) => scopes.includes(block.dataset.scope ?? block.dataset.part));
      return blocks.sort((a, b) => rank(a) - rank(b)).flatMap((block) => terms.flatMap(({ find }) => [...find(block.textContent)].map(([start, end]) => ({ block, start, end }))));
    }

    const cited = (text) => (/["“”]/.test(text) ? `‘${text}’` : `“${text}”`);
    const describe = ({ text, isPrefix, words }) => (isPrefix ? `a word that begins with ${cited(text)}` : `the ${words.length > 1 ? "phrase" : "word"} ${cited(text)}`);
    const meaning = named >= 0 ? `the id or the word ${cited(query)}` : terms.map(describe).join(" and ");
    return { found, named, read, hits, meaning };
  }

  return { SCOPES, start };
})();
