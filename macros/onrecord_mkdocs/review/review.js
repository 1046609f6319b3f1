// Labelling by keyboard. The server keeps the place: each step is sent to it, and its reply says what comes next.
"use strict";

(() => {
  const { element, button, number, transcript } = onrecord;
  const [pane, form, error] = ["pane", "form", "error"].map((id) => document.getElementById(id));
  const COMMANDS = {
    j: ["Next message", () => focusMessage(1)],
    k: ["Previous message", () => focusMessage(-1)],
    c: ["Cite", () => cite(transcript.selected(pane) ?? focusedMessage())],
    x: ["Clear citations", () => showCited([])],
    m: ["Comment", () => form.querySelector("[name=comment]").focus()],
    s: ["Skip", () => send("skip")],
    u: ["Undo", () => send("undo")],
  };
  let [state, cited, labelKeys, isWaiting] = [{}, [], new Map(), false];

  const kbd = (key) => element("kbd", {}, key);
  const placeOf = (span) => `${span.stage}-${span.part}-${span.start}-${span.end}`;
  const clipped = (text) => (text.length > 160 ? `${text.slice(0, 160)}…` : text);

  function say(words) {
    error.textContent = words ?? "";
    error.hidden = !words;
  }

  /** Sends one step. Keys do nothing until the reply comes, so that no label goes to a text that was not shown. */
  async function send(action, more = {}) {
    if (isWaiting) return;
    document.body.ariaBusy = isWaiting = true;
    try {
      const body = JSON.stringify({ trial: state.trial, question: state.question, ...more });
      await show(await (await fetch(action, { method: "POST", body })).json());
    } catch {
      say("The server does not answer, so this step may not be saved. Earlier labels are. Run the command again to go on.");
    }
    document.body.ariaBusy = isWaiting = false;
  }

  function give(label) {
    const selected = transcript.selected(pane);
    if (selected) cite(selected);
    send("label", { label, spans: cited.map(placeOf), comment: form.querySelector("[name=comment]").value });
  }

  function focusMessage(step) {
    const messages = [...pane.querySelectorAll(".or-message")];
    const at = messages.findIndex((message) => message.contains(document.activeElement));
    const next = at < 0 ? messages.at(step > 0 ? 0 : -1) : messages[at + step];
    if (!next) return;
    getSelection().removeAllRanges();
    Object.assign(next, { tabIndex: -1, open: true }).focus({ preventScroll: true });
    next.scrollIntoView({ block: next.offsetHeight > innerHeight / 2 ? "start" : "center" });
  }

  function focusedMessage() {
    const block = document.activeElement.closest(".or-message")?.querySelector(".or-text");
    if (!block) return null;
    const [text, start] = [transcript.storedText(block), Number(block.dataset.offset ?? 0)];
    return { stage: transcript.stageOf(block), part: block.dataset.part, start, end: start + [...text].length, text };
  }

  function cite(span) {
    if (!span) return say("To cite, select some words, or move to a message with J and K.");
    getSelection().removeAllRanges();
    showCited([...cited.filter((other) => placeOf(other) !== placeOf(span)), span]);
  }

  function showCited(spans) {
    cited = spans;
    say(null);
    form.querySelector(".cited").replaceChildren(...cited.map((span) => element("li", {}, element("q", { dir: "auto" }, clipped(span.text)))));
    transcript.highlight(pane, cited.length ? placeOf(cited.at(-1)) : "");
  }

  /** A button for each label. Its keys are its number, and its first letter if nothing else has that. */
  function choices() {
    const initials = state.options.map((option) => option[0].toLowerCase());
    return state.options.map((option, index) => {
      const initial = initials[index];
      const isFree = /[a-z]/.test(initial) && !(initial in COMMANDS) && initials.indexOf(initial) === initials.lastIndexOf(initial);
      const keys = [String(index + 1), ...(isFree ? [initial] : [])];
      keys.forEach((key) => labelKeys.set(key, option));
      const note = state.cited.includes(option) && element("small", {}, "needs a citation");
      return button([keys.map((key) => kbd(key.toUpperCase())), option, note], () => give(option), { class: "or-button" });
    });
  }

  function field(name, words, enter) {
    const keydown = (event) => {
      if (event.key === "Enter" && !event.repeat) enter(event.target.value);
      if (event.key === "Escape") event.target.blur();
    };
    return element("input", { name, placeholder: words, "aria-label": words, autocomplete: "off", keydown });
  }

  function showQuestion() {
    const hasKeys = state.options.length > 0 && state.options.length < 10 && !state.options.some((option, index) => /^\d$/.test(option) && Number(option) !== index + 1);
    const answer = hasKeys ? choices() : field("answer", `Type ${state.form}, then Enter`, give);
    const instructions = state.instructions && element("details", {}, element("summary", {}, "Instructions"), element("p", { class: "instructions" }, state.instructions));
    form.replaceChildren(
      element("p", { class: "or-aside" }, [state.scope, state.condition].filter(Boolean).join(" ")),
      instructions,
      element("p", { class: "ask", dir: "auto" }, state.ask),
      element("div", { class: "options" }, answer),
      element("ol", { class: "cited", "aria-label": "Citations" }),
      field("comment", "Comment (optional)", () => document.activeElement.blur()),
    );
    showCited([]);
    if (!hasKeys) answer.focus();
  }

  function showEnd() {
    const left = state.total - state.done;
    pane.replaceChildren(element("h2", {}, left ? `You skipped ${number(left)}, and labelled the rest` : "All are labelled"), element("p", {}, "Finish to see where you and the audit disagree. After that, no label can be undone."));
    form.replaceChildren(element("div", { class: "options" }, button([kbd("↵"), "Finish"], () => send("finish"), { class: "or-button" })));
    form.querySelector("button").focus();
  }

  function showResults() {
    const side = ({ label, quotes }) => element("td", {}, element("b", {}, label), quotes.map((quote) => element("q", { dir: "auto" }, clipped(quote))));
    const row = ({ trial, sides }) => element("tr", {}, element("td", { class: "or-id" }, trial), sides.map(side));
    const head = () => element("tr", {}, ["Trial", "The audit", state.by].map((words) => element("th", {}, words)));
    const sections = state.results.flatMap(({ question, summary, differing }) => [
      element("h2", {}, `Agreement on “${question}”`),
      element("p", { class: "lead" }, `Your review ${summary.startsWith("agrees") ? "" : "has a "}${summary}.`),
      differing.length ? element("table", {}, element("caption", { class: "or-aside" }, "The disagreements"), head(), differing.map(row)) : "",
    ]);
    pane.replaceChildren(...(sections.length ? sections : [element("h2", {}, "The audit has no other labels to compare with yours")]));
    form.replaceChildren(element("p", {}, "Your labels are on record, and the server has stopped. To read a trial, run ", element("code", {}, "onrecord show TRIAL"), "."));
  }

  const isAvailable = (key) => !state.results && (key === "u" ? state.can_undo : state.trial);

  async function show(next) {
    const before = state;
    state = next;
    document.title = document.getElementById("title").textContent = `Review of ${state.audit}`;
    document.getElementById("count").textContent = `${state.by} has labelled ${number(state.done)} of ${number(state.total)}`;
    Object.assign(document.getElementById("progress"), { max: state.total || 1, value: state.done });
    if (state.trial && state.trial !== before.trial) {
      pane.innerHTML = state.html;
      await transcript.load(pane.firstElementChild);
      transcript.prepare(pane.firstElementChild);
      scrollTo(0, 0);
    }
    // After a refusal, the citations and the comment stay.
    if (!state.trial || state.trial !== before.trial || state.question !== before.question) {
      labelKeys = new Map();
      (state.results ? showResults : state.trial ? showQuestion : showEnd)();
    }
    const commands = Object.entries(COMMANDS).filter(([key]) => isAvailable(key));
    const keepSelection = (event) => event.preventDefault();
    document.getElementById("keys").replaceChildren(...commands.map(([key, [words, run]]) => button([kbd(key.toUpperCase()), words], run, { mousedown: keepSelection })));
    say(state.error);
  }

  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input") || isWaiting) return;
    if (event.repeat && key !== "j" && key !== "k") return;
    if (labelKeys.has(key)) give(labelKeys.get(key));
    else if (Object.hasOwn(COMMANDS, key) && isAvailable(key)) COMMANDS[key][1]();
    else return;
    event.preventDefault();
  });

  send("state");
})();
