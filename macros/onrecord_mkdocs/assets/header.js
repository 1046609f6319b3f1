// The header of a record page: the theme switch and the site's search, as on the findings.
"use strict";

(() => {
  const { root, element, button, load, remembered, chosenScheme, count } = onrecord;
  const bar = document.querySelector(".masthead nav");
  if (!bar) return;
  const MOST_RESULTS = 8;
  const page = document.documentElement.dataset;

  const name = () => `Switch to ${page.mdColorScheme === "slate" ? "light" : "dark"}`;
  const scheme = button("", () => {
    chosenScheme((page.mdColorScheme = page.mdColorScheme === "slate" ? "default" : "slate"));
    scheme.title = name();
  }, { class: "scheme", title: name() });

  /** The sections that the theme's own search has indexed. A site without that search has none. */
  const sections = remembered(async () => {
    const plain = (html) => new DOMParser().parseFromString(html, "text/html").body.textContent;
    try {
      const index = location.protocol === "file:" ? await load("search/search_index.js").then(() => __index) : await (await fetch(new URL("search/search_index.json", root))).json();
      return index.docs.map((section) => ({ url: section.location, title: plain(section.title), tags: section.tags ?? [], text: plain(section.text) }));
    } catch {
      return [];
    }
  });

  async function search() {
    const query = input.value.trim();
    const words = query.toLowerCase().split(/\s+/);
    const holds = (text) => words.every((word) => text.toLowerCase().includes(word));
    const byId = onrecord.scripts("study", "ids").then(() => onrecord.linksToTrials(query));
    const [all, { studies }, trials] = await Promise.all([sections(), load("records/studies.js"), byId]);
    if (query !== input.value.trim()) return;
    const rank = (section) => 2 * holds(`${section.title} ${section.tags}`) + !section.url.includes("#");
    const found = all.filter((section) => holds(`${section.title} ${section.tags} ${section.text}`)).sort((a, b) => rank(b) - rank(a));
    const excerpt = ({ text }) => text.slice(Math.max(0, text.toLowerCase().indexOf(words[0]) - 40)).slice(0, 160);
    const link = (url, ...children) => element("a", { href: new URL(url, root) }, children);
    results.hidden = !query;
    results.replaceChildren(
      ...trials,
      element("p", { role: "status" }, `${count(found.length, "section")} of the write-ups`),
      ...found.slice(0, MOST_RESULTS).map((section) => link(section.url || "index.html", element("b", {}, section.title), element("small", {}, excerpt(section)))),
      element("p", {}, "Search the trials of"),
      ...studies.map(([study, title]) => link(`records/${encodeURIComponent(study)}/browse.html#${new URLSearchParams({ q: query })}`, title)));
  }

  const input = element("input", { type: "search", placeholder: "Search", "aria-label": "Search the site", autocomplete: "off", input: search, focus: () => input.value && search() });
  const results = element("div", { class: "site-results", hidden: true });
  const form = element("form", { class: "site-search", role: "search", "aria-label": "Site" }, input, results);
  form.onsubmit = (event) => {
    event.preventDefault();
    results.querySelector("a")?.click();
  };
  form.addEventListener("keydown", (event) => event.key === "Escape" && (results.hidden = true));
  document.addEventListener("click", (event) => form.contains(event.target) || (results.hidden = true));
  bar.append(scheme, form);

  // The address of some pages holds their state, which following this link would wipe.
  document.querySelector(".skip").onclick = (event) => {
    event.preventDefault();
    Object.assign(document.querySelector("main"), { tabIndex: -1 }).focus();
  };
})();
