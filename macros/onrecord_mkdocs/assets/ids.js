// Finds a trial by its id, for the site's search.
"use strict";

/** Gives a link to each trial whose id starts as typed. An address, or the word "trial" before the id, will do too. */
onrecord.linksToTrials = async (typed) => {
  const [, start] = typed.trim().toLowerCase().match(/^(?:trial\s+)?([0-9a-f]{6,20})(?:\/.*)?$/) ?? [];
  if (!start) return [];
  const { studies } = await onrecord.load("records/studies.js");
  const found = await Promise.all(studies.map(async ([name, title]) => {
    const study = await onrecord.study(name);
    const link = (id) => onrecord.element("a", { href: study.url(`${id}.html`) }, onrecord.element("b", {}, `Trial ${id}`), onrecord.element("small", {}, title));
    return study.ids.filter((id) => id.startsWith(start)).map(link);
  }));
  return found.flat();
};
