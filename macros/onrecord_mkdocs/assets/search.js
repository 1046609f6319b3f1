// Search over a study. The word index and the pair filter only narrow the trials: a phrase is then looked for in their text.
"use strict";

onrecord.search = (() => {
  const { load, loadPacked, unpack, remembered, words } = onrecord;
  // In the order of SCOPES in browser/search.py.
  const SCOPES = { answer: "Answers", reasoning: "Reasoning", calls: "Calls", delivery: "Results", prompt: "Prompts" };
  const [LONGEST_WORD, SHORTEST_PREFIX, PAIR_SHARDS] = [40, 3, 256];
  const [FIRST_BYTES, AT_ONCE] = [1e6, 6];
  const ENTITIES = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&#13;": "\r" };

  /** A bare word is found by its beginning, from the index alone. Anything else must stand whole. */
  function parse(query) {
    const pieces = [...query.matchAll(/["“”„](.+?)["“”](?=\s|$)|(\S+)/g)].filter(([, quoted, bare]) => (quoted ?? bare).trim());
    return pieces.map(([, quoted, bare]) => {
      const text = (quoted ?? bare).trim();
      const isPrefix = !quoted && /^[\p{L}\p{N}]+$/u.test(text) && !words.UNSPACED.test(text) && text.length >= SHORTEST_PREFIX && text.length <= LONGEST_WORD;
      return { text, isPrefix, words: words.split(text), find: isPrefix ? words.beginning(text) : words.phrase(text) };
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

  /** `found` says which trials hold every term, and `unread` which may, until `read` has looked. */
  async function start(study, query, scopes) {
    const terms = parse(query);
    const phrases = terms.filter((term) => !term.isPrefix);
    const [lists, filters] = await Promise.all([
      Promise.all(terms.flatMap((term) => term.words.slice(0, 12).map((word) => trialsWith(study, word, term.isPrefix, scopes)))),
      Promise.all(study.pairs ? phrases.flatMap(pairsOf).map((pair) => chunksWith(study, ...pair)) : []),
    ]);
    const possible = Uint8Array.from(study.ids, (_, row) => lists.every((list) => list[row]) && filters.every((mayHold) => mayHold(study.chunkOf(row))));
    const [found, unread] = phrases.length ? [new Uint8Array(possible.length), possible] : [possible, new Uint8Array(possible.length)];
    if (/^[0-9a-f]{8,20}$/i.test(query)) study.ids.forEach((id, row) => (found[row] |= id.startsWith(query.toLowerCase())));

    /** Reads the unread among `rows`: all of them, or a first helping. `progress` stops it by returning false. */
    async function read(rows, all, progress) {
      const waiting = [...Map.groupBy(rows.filter((row) => unread[row]), study.chunkOf).values()];
      for (let at = 0, spent = 0; at < waiting.length && (all || spent < FIRST_BYTES); at += AT_ONCE) {
        if (progress(at, waiting.length) === false) return;
        await Promise.all(waiting.slice(at, at + AT_ONCE).map(async (members) => {
          const size = await study.bytesOf(members[0]);
          spent += size;
          for (const row of members) {
            const texts = textsOf(await study.html(row), scopes);
            found[row] |= phrases.every(({ find }) => texts.some((text) => !find(text).next().done));
            unread[row] = 0;
          }
        }));
      }
    }

    /** Every hit in a trial, with what the model wrote first. */
    function hits(article) {
      const rank = (block) => Object.keys(SCOPES).indexOf(block.dataset.scope ?? block.dataset.part);
      const blocks = [...article.querySelectorAll(".or-text")].filter((block) => scopes.includes(block.dataset.scope ?? block.dataset.part));
      return blocks.sort((a, b) => rank(a) - rank(b)).flatMap((block) => terms.flatMap(({ find }) => [...find(block.textContent)].map(([start, end]) => ({ block, start, end }))));
    }

    const meaning = terms.map(({ text, isPrefix }) => (isPrefix ? `a word that begins with “${text}”` : `“${text}” as whole words`)).join(" and ");
    return { found, unread, read, hits, meaning };
  }

  return { SCOPES, start };
})();
