// File names and labels come from the data. They reach the page only as text nodes, never as markup.
const PAGE_SIZE = 24;
const POLL_MILLISECONDS = 700;
const RECOUNT_MILLISECONDS = 300;
const STATUS_MILLISECONDS = 8000;
const WEAK_AGREEMENT = 0.6;
const SVG_TAGS = ["svg", "g", "rect", "circle", "text"];

const $ = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const percent = (share) => (share < 0.005 ? "under 1%" : share > 0.995 ? "over 99%" : `${Math.round(100 * share)}%`);
const count = (number) => number.toLocaleString("en");

let query = {};
let listing = null;
// The list keeps its order while you work through it, so that a change never moves the next sample.
let samples = [];
let position = 0;
let cards = new Map();
// The card on the screen. While a reply is awaited, `position` may be ahead of it.
let shown = null;
let tiles = new Map();
let isChoosingFace = false;
// The last sample of the list has been changed. It stays on the screen, where a key meant for the next must not hit it.
let isFinished = false;
let wholeClip = false;
let statusTimer, pollTimer, recountTimer;
let pending = Promise.resolve();
// What this tab keeps over a reload: its place, and the changes that it can undo.
const kept = JSON.parse(sessionStorage.getItem(location.pathname)) ?? { changes: [] };
const keep = (fields = {}) => sessionStorage.setItem(location.pathname, JSON.stringify(Object.assign(kept, fields)));

const pageStart = () => position - (position % PAGE_SIZE);
const differs = ({ opinion, label }) => Boolean(opinion) && opinion.answer !== classOf(label) && !(label && opinion.label === label);
const rejection = ({ reason }) => reason !== "unlabelled" && reason;
// A person's label if there is one, or else the proposal.
const acceptable = (card) => (card.is_confirmed || !card.opinion ? card.label : card.opinion.label);
const isAboutFaces = () => isChoosingFace || query.view === "faces";
const withCode = (message) => message.split("`").map((text, at) => (at % 2 ? element("code", {}, text) : text));
const classOf = (label) => listing.labels.find(([name]) => name === label)?.[1];

// Keys pressed in quick succession each wait for the one before.
function inTurn(task) {
  pending = pending.then(task).catch((error) => say(error.message, true));
}

// What a person does next also dismisses the last message.
function act(task) {
  inTurn(() => {
    if (!isChoosingFace) say("");
    return task();
  });
}

// A change is for the card that was on the screen when it was asked for, and never for one that came up since.
function onShown(task) {
  const meant = shown;
  if (!meant) return;
  act(() => {
    if (JSON.stringify(shown) !== JSON.stringify(meant)) throw new Error("That came before this sample did, so it was ignored.");
    if (isFinished) throw new Error("The list is finished, so that was ignored. To change a sample again, click it.");
    return task();
  });
}

function element(tag, attributes = {}, ...children) {
  const made = SVG_TAGS.includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made[name] = value;
    else made.setAttribute(name, value);
  }
  made.append(...children.filter(Boolean));
  return made;
}

function say(message, isError = false) {
  $("status").replaceChildren(...(isError ? withCode(message) : [message]).filter(Boolean));
  $("status").classList.toggle("error", isError);
  clearTimeout(statusTimer);
  if (message && !isChoosingFace) statusTimer = setTimeout(() => say(""), STATUS_MILLISECONDS);
}

async function ask(route, parameters = {}, body = undefined) {
  const options = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(`${route}?${new URLSearchParams({ ...query, ...parameters })}`, options).catch(() => {
    throw new Error("The review has stopped. Run `bedside review` again, and open the address that it prints.");
  });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

// Loading

async function load(changes = {}, sample = undefined, comesFirst = false) {
  query = { ...query, ...changes };
  // Filters stay out of the address, since they would put people's names in the browser's history.
  const { scope, view, experiment } = query;
  history.replaceState(null, "", `#${new URLSearchParams({ scope, view, experiment })}`);
  $("scope").value = scope;
  if (document.activeElement !== $("file")) $("file").value = query.file;
  for (const tab of all("[data-view]")) tab.setAttribute("aria-current", tab.dataset.view === view);
  clearTimeout(pollTimer);
  [samples, cards, tiles] = [[], new Map(), new Map()];
  try {
    listing = await ask("listing");
  } catch (error) {
    $("filters").hidden = $("about").hidden = true;
    return showEmpty(error.message);
  }
  samples = listing.queue.samples;
  if (comesFirst && samples.includes(sample)) samples = [...new Set([sample, ...samples])];
  drawFilters();
  drawNote();
  if (listing.ranking.progress) pollTimer = setTimeout(() => inTurn(poll), POLL_MILLISECONDS);
  await moveTo(samples.indexOf(sample));
}

async function poll() {
  if (!listing.ranking.progress) return;
  listing.ranking.progress = await ask("progress");
  // The picture stays, in case a key is on its way.
  if (!listing.ranking.progress) return load({}, shown?.id, true);
  drawNote();
  if (!samples.length) showEmpty(whyEmpty());
  pollTimer = setTimeout(() => inTurn(poll), POLL_MILLISECONDS);
}

// The list stays as it is. Only the numbers in the filters follow a change.
async function recount() {
  const [asked, { queue }] = [query, await ask("listing")];
  if (asked !== query) return;
  listing.queue = queue;
  drawFilters();
}

function openView(changes) {
  setChoosingFace(false);
  const isRanked = ["mistakes", "suspects"].includes(changes.view ?? query.view);
  return load({ source: "", label: "", person: "", split: "", reason: "", file: "", state: isRanked ? "to review" : "", ...changes });
}

async function moveTo(wanted) {
  position = Math.max(0, Math.min(wanted, samples.length - 1));
  if (isChoosingFace && shown?.id !== samples[position]) setChoosingFace(false);
  isFinished = false;
  keep({ query, sample: samples[position] });
  if (!samples.length) return showEmpty(whyEmpty());
  const page = samples.slice(pageStart(), pageStart() + PAGE_SIZE);
  try {
    cards = new Map((await ask("cards", { samples: page })).map((card) => [card.id, card]));
  } catch (error) {
    return showEmpty(error.message);
  }
  // Someone has been forgotten, or has withdrawn, since the list was made.
  if (cards.size < page.length) return load({}, samples[position]);
  $("empty").hidden = true;
  document.querySelector("main").hidden = false;
  drawGrid(page);
  shown = cards.get(samples[position]);
  drawDetail(shown);
}

// Changing

async function change(fields, done) {
  const isWhole = wholeClip && shown.is_in_clip && fields.action !== "face";
  const asked = { sample: shown.id, version: shown.version, whole_clip: isWhole, ...fields };
  const receipt = await ask("change", {}, asked).catch(async (error) => {
    await moveTo(position);
    throw error;
  });
  keep({ changes: [...kept.changes, receipt.change] });
  if (fields.label && classOf(fields.label) === undefined) listing.labels = (await ask("listing")).labels;
  const reached = new Set(receipt.reached);
  const takesBack = fields.action === "revert" || fields.face === null;
  const next = takesBack ? position : samples.findIndex((id, at) => at > position && !reached.has(id));
  const sentences = [
    `${done}${reached.size > 1 ? ` (${count(reached.size)} ${isWhole ? "frames" : "identical pictures"})` : ""}.`,
    "Saved for the next run.",
    receipt.is_new_class && "That is a new class: the run stops unless some training sample has it.",
    fields.label && !isWhole && receipt.reason && `The sample stays rejected: ${receipt.reason}.`,
    next < 0 && "That was the last in the list.",
  ];
  isChoosingFace = false;
  await moveTo(next < 0 ? position : next);
  isFinished = next < 0;
  afterChange(sentences.filter(Boolean).join(" "));
}

function afterChange(message) {
  say(message);
  clearTimeout(recountTimer);
  recountTimer = setTimeout(() => inTurn(recount), RECOUNT_MILLISECONDS);
}

function give(label) {
  if (isAboutFaces()) throw new Error("Press the number of the patient's face, or X to exclude the photo.");
  if (!label) throw new Error("Choose a label by its number, or type one.");
  const done = label === shown.label ? "Accepted" : shown.label ? `Corrected ${shown.label} to` : "Labelled";
  return change({ action: "label", label }, `${done} ${label}`);
}

function chooseFace(face) {
  if (!shown.geometry?.choices_xyxy.length) throw new Error("There is no face to choose in this picture.");
  return change({ action: "face", face }, face === null ? "No face is chosen" : `Face ${face + 1} is the patient's`);
}

async function undo() {
  let sample = null;
  while (!sample) {
    if (!kept.changes.length) throw new Error("This tab has nothing to undo. To take back another change, revert it.");
    sample = await ask("undo", { change: kept.changes.at(-1) }, {});
    keep({ changes: kept.changes.slice(0, -1) });
  }
  await (samples.includes(sample) ? moveTo(samples.indexOf(sample)) : load({}, sample));
  afterChange(shown?.id === sample ? "Undone." : "Undid your last change, which was to a sample that is not in this list.");
}

async function rankAgain() {
  if ($("rank").hidden) return;
  await ask("rank", {}, {});
  await load();
}

function pressNumber(number) {
  return isAboutFaces() ? chooseFace(number) : give(keyedLabels()[number]);
}

// A label that is a number is on its own key, or pressing 3 would record a 2.
function keyedLabels() {
  const labels = listing.labels.map(([label]) => label);
  const areNumbers = labels.every((label) => /^[-+\d.,]+$/.test(label));
  return areNumbers ? [..."1234567890"].map((digit) => labels.find((label) => label === digit)) : labels;
}

// Until it ends, a number never gives a label, even where there is no face to choose.
function setChoosingFace(isOn) {
  isChoosingFace = isOn && Boolean(shown);
  if (!shown) return say("");
  const prompt = $("face").hidden && query.view !== "faces" ? "There is no other face to choose." : "Press the number of the patient's face.";
  say(isChoosingFace ? `${prompt} Escape goes back to labels.` : "");
  drawButtons(shown);
}

function toggleClip() {
  wholeClip = !wholeClip && !$("clip").hidden;
  $("clip").setAttribute("aria-pressed", wholeClip);
}

const MOVES = { arrowleft: -1, k: -1, arrowright: 1, j: 1, pageup: -PAGE_SIZE, pagedown: PAGE_SIZE };
const COMMANDS = {
  u: undo,
  r: rankAgain,
  f: () => setChoosingFace(!isChoosingFace),
  escape: () => setChoosingFace(false),
  w: toggleClip,
  l: () => $("landmarks").setAttribute("aria-pressed", $("landmarks").getAttribute("aria-pressed") !== "true"),
  ...Object.fromEntries(Object.entries(MOVES).map(([key, step]) => [key, () => samples.length && moveTo(position + step)])),
};
const CHANGES = {
  a: () => give(acceptable(shown)),
  x: () => change({ action: "exclude" }, "Excluded"),
  v: () => (isAboutFaces() ? chooseFace(null) : change({ action: "revert" }, "Back to what the source says")),
  ...Object.fromEntries([..."1234567890"].map((key, number) => [key, () => pressNumber(number)])),
};

const press = (key) => (key in CHANGES ? onShown(CHANGES[key]) : act(COMMANDS[key]));

// Drawing

function fill(select, choices, chosen) {
  select.replaceChildren(...choices.map(([value, text]) => element("option", { value }, text)));
  select.value = chosen;
}

function drawFilters() {
  $("filters").hidden = $("about").hidden = false;
  for (const select of all("[data-filter]")) {
    const chosen = query[select.dataset.filter];
    const counts = new Map([...(chosen ? [[chosen, 0]] : []), ...listing.queue.filters[select.dataset.filter]]);
    fill(select, [["", "All"], ...[...counts].map(([value, n]) => [value, `${value} · ${count(n)}`])], chosen);
    select.parentElement.hidden = !counts.size;
  }
  fill($("experiment"), listing.experiments.map((name) => [name, name]), listing.experiment);
  $("experiment").parentElement.hidden = query.view !== "mistakes" || !listing.experiment;
}

function drawNote() {
  const { progress, problem, basis, is_builtin, agreement } = listing.ranking;
  const probe = `a probe on ${basis} that has not seen the person`;
  const proposer = is_builtin ? "the built-in model" : probe;
  const counted = "Changes to test samples made here are counted in the report.";
  const notes = {
    browse: "Every sample, kept or rejected. People who have withdrawn or been forgotten are never shown.",
    mistakes: `Wrong answers on test and validation samples, the most confident first. ${counted}`,
    suspects: `The least likely labels first, by ${probe}. ${counted}`,
    unlabelled: (!is_builtin && problem) || `The least certain first, with proposals from ${proposer}. ${counted}`,
    faces: "Photos in which it is unclear who the patient is. Press the number of their face, or click it.",
  };
  const isWeak = !(is_builtin && query.view === "unlabelled") && (agreement ?? 1) < WEAK_AGREEMENT;
  const warning = isWeak ? ` The probe agrees with only ${percent(agreement)} of the labels, so it is a weak guide.` : "";
  $("note").textContent = progress ? `${progress}…` : notes[query.view] + warning;
  $("rank").hidden = !basis || Boolean(progress);
}

function whyEmpty() {
  if (listing.queue.unfiltered) return "Nothing is left under these filters.";
  const untrained = query.scope.startsWith("source/")
    ? "Models belong to datasets. Choose a dataset above."
    : "No model has been evaluated on this dataset. Run `dvc repro`, or look at the suspect labels.";
  return {
    browse: "There is no sample to show.",
    mistakes: listing.experiment ? `${listing.experiment} made no mistakes.` : untrained,
    suspects: listing.ranking.progress ? "The probe is at work. The other views can be used meanwhile." : listing.ranking.problem,
    unlabelled: "Every usable sample has a label.",
    faces: "No photo was rejected for an unclear patient.",
  }[query.view] ?? "No label could be ranked.";
}

function showEmpty(message) {
  shown = null;
  document.querySelector("main").hidden = true;
  for (const id of ["grid", "pictures"]) $(id).replaceChildren();
  $("empty").hidden = false;
  $("empty").replaceChildren(...withCode(message));
}

function picture(card, which, alt) {
  const route = `picture/${card.id}/${which}`;
  const onerror = ({ target }) =>
    ask(route).catch(({ message }) => {
      const words = alt ? withCode(message) : ["no picture"];
      (target.closest(".layers") ?? target).replaceWith(element("div", { class: "blank" }, element("p", {}, ...words)));
    });
  return element("img", { src: `${route}?${new URLSearchParams({ scope: query.scope })}`, alt, onerror });
}

function drawGrid(page) {
  tiles = new Map(page.map((id, at) => [id, tiles.get(id) ?? newTile(cards.get(id), pageStart() + at)]));
  for (const [id, tile] of tiles) {
    const card = cards.get(id);
    const mark = markOf(card);
    const lines = [
      element("span", {}, card.label ?? "no label"),
      differs(card) && element("span", { class: "said" }, `${card.opinion.answer ?? "no answer"}?`),
      rejection(card) && !card.is_excluded && element("span", { class: "reason" }, card.reason),
      mark && element("span", { class: `mark ${mark}` }, mark),
    ];
    tile.replaceChildren(tile.firstChild, ...lines.filter(Boolean));
    tile.classList.toggle("excluded", card.is_excluded);
    tile.setAttribute("aria-current", id === samples[position]);
  }
  $("grid").replaceChildren(...tiles.values());
  $("earlier").hidden = $("later").hidden = samples.length <= PAGE_SIZE;
  $("position").textContent = `${count(position + 1)} of ${count(samples.length)}`;
}

function markOf(card) {
  if (card.is_excluded) return "excluded";
  if (query.view === "faces") return card.has_chosen_face && "chosen";
  if (query.view === "unlabelled") return card.is_confirmed && "labelled";
  return card.state !== "to review" && card.state;
}

function newTile(card, at) {
  const open = async () => {
    await moveTo(at);
    $("detail").scrollIntoView({ block: "nearest" });
  };
  const closeUp = card.geometry ? picture(card, "close-up", "") : element("div", { class: "blank" });
  return element("button", { class: `tile ${card.kind}`, title: card.file, onclick: () => act(open) }, closeUp);
}

function drawDetail(card) {
  const becomes = classOf(card.label);
  $("label").textContent = (card.label ?? "No label") + (becomes && becomes !== card.label ? ` → ${becomes}` : "");
  $("opinion").textContent = opinionOf(card);
  $("opinion").classList.toggle("differs", differs(card));
  $("pictures").className = card.kind;
  $("pictures").replaceChildren(...figures(card));
  drawButtons(card);
  const facts = {
    File: card.file + (card.part === null ? "" : `, number ${card.part}`),
    Person: card.person,
    Split: card.split,
    "Source says": card.label !== card.source_label && (card.source_label ?? "nothing"),
    "Label from": card.label && !card.is_confirmed && "a model",
    Rejected: rejection(card),
  };
  const rows = Object.entries(facts).filter(([, value]) => value);
  const row = ([name, value]) =>
    element("div", { class: name.toLowerCase() }, element("dt", {}, name), element("dd", {}, value));
  $("facts").replaceChildren(...rows.map(row));
}

function drawButtons(card) {
  $("labels").replaceChildren(...(isAboutFaces() ? faceButtons(card) : labelButtons(card)));
  $("typed").hidden = $("accept").hidden = isAboutFaces();
  $("accepted").textContent = !card.is_confirmed && acceptable(card) ? `Accept ${acceptable(card)}` : "Accept";
  $("accept").disabled = !acceptable(card);
  $("face").hidden = !card.geometry?.choices_xyxy.length || query.view === "faces";
  $("face").setAttribute("aria-pressed", isChoosingFace);
  $("clip").hidden = !card.is_in_clip;
  $("revert").hidden = isAboutFaces() ? !card.has_chosen_face : card.state === "to review" && card.label === card.source_label;
  $("landmarks").hidden = !card.geometry?.landmarks_xy.length;
}

function opinionOf({ opinion }) {
  if (!opinion) return "";
  const who = query.view === "mistakes" ? listing.experiment : listing.ranking.is_builtin && query.view === "unlabelled" ? "The built-in model" : "The probe";
  if (opinion.answer === null) return `${who} gave no class: it refused the sample, or found nothing`;
  const said = `${who} says ${opinion.answer} (${percent(opinion.confidence)})`;
  if (opinion.should_refuse) return `${said}, and should have refused it`;
  const isDoubted = opinion.of_label !== null && opinion.of_label < opinion.confidence;
  return isDoubted ? `${said}; the label gets ${percent(opinion.of_label)}` : said;
}

const numberKey = (at) => at >= 0 && at < 10 && element("kbd", {}, String((at + 1) % 10));
const isPatient = (card, box) => String(box) === String(card.geometry.patient_xyxy);

function labelButtons(card) {
  return listing.labels.map(([label, becomes]) => {
    const proposed = card.opinion?.answer && (becomes === card.opinion.answer || label === card.opinion.label) ? "proposed" : "";
    const attributes = { class: proposed, "aria-pressed": label === card.label, onclick: () => onShown(() => give(label)) };
    return element("button", attributes, `${label} `, numberKey(keyedLabels().indexOf(label)));
  });
}

function faceButtons(card) {
  return (card.geometry?.choices_xyxy ?? []).map((box, at) => {
    const attributes = { "aria-pressed": isPatient(card, box), onclick: () => onShown(() => chooseFace(at)) };
    return element("button", attributes, `Face ${at + 1} is the patient `, numberKey(at));
  });
}

function figures(card) {
  const figure = (name, image, caption) => element("figure", { class: name }, image, element("figcaption", {}, caption));
  if (!card.geometry) return [figure("original", null, "It was rejected on collection, so there is no picture.")];
  const original = picture(card, "original", "The original");
  if (card.kind === "frames") {
    const [head, left, right, feet] = ["Head", "Left", "Right", "Feet"].map((side) => element("span", {}, side));
    const mat = element("div", { class: "mat" }, head, left, original, right, feet);
    return [figure("original", mat, "Left and right are the patient's own, as if seen from below the mat.")];
  }
  const stored = Array.from({ length: card.stored }, (_, at) =>
    at
      ? figure("copy", picture(card, at, "An augmented copy"), at === 1 && "Augmented")
      : figure("anonymized", picture(card, at, "The stored picture"), "As stored"),
  );
  const caption = card.geometry.landmarks_xy.length && !card.geometry.trusted ? "Original, with doubtful landmarks" : "Original";
  return [figure("original", element("div", { class: "layers" }, original, overlay(card)), caption), ...stored];
}

function overlay(card) {
  const { size_wh, patient_xyxy, landmarks_xy, trusted, choices_xyxy } = card.geometry;
  const unit = Math.max(...size_wh) / 100;
  const box = ([x, y, right, bottom], name) => element("rect", { x, y, width: right - x, height: bottom - y, class: name });
  const choices = choices_xyxy.map((edges, at) => {
    const number = element("text", { x: edges[0] + unit, y: edges[1] + 5 * unit, "font-size": 5 * unit }, String(at + 1));
    const onclick = () => onShown(() => chooseFace(at));
    return element("g", { class: "choice", onclick }, box(edges, isPatient(card, edges) ? "patient" : ""), number);
  });
  const points = landmarks_xy.map(([cx, cy]) => element("circle", { cx, cy, r: 0.35 * unit, class: trusted ? "" : "doubtful" }));
  const patient = patient_xyxy && box(patient_xyxy, "patient");
  return element("svg", { viewBox: `0 0 ${size_wh.join(" ")}` }, patient, ...points, ...choices);
}

// Starting

// A closed menu changes at each letter that is typed into it, so it keeps the keyboard until Enter, Escape or Tab.
function whenChosen(input, task) {
  let isTyping = false;
  input.onpointerdown = () => (isTyping = false);
  input.onkeydown = ({ key }) => {
    isTyping = true;
    if (key === "Enter" || key === "Escape") input.blur();
  };
  input.onchange = () => {
    const { value } = input;
    if (!isTyping) input.blur();
    act(() => task(value));
  };
}

whenChosen($("scope"), (scope) => openView({ scope }));
whenChosen($("experiment"), (experiment) => load({ experiment }));
whenChosen($("file"), (file) => load({ file }));
for (const select of all("[data-filter]")) whenChosen(select, (value) => load({ [select.dataset.filter]: value }));
for (const tab of all("[data-view]")) tab.onclick = () => act(() => openView({ view: tab.dataset.view }));
for (const button of all("[data-key]")) button.onclick = () => press(button.dataset.key);
// The second half of a double click would land on the next sample.
$("detail").addEventListener("click", (event) => event.detail === 2 && event.stopPropagation(), { capture: true });

$("typed").onkeydown = ({ key, target, isComposing }) => {
  if (isComposing || (key !== "Enter" && key !== "Escape")) return;
  const label = target.value.trim();
  target.value = "";
  target.blur();
  if (key === "Enter" && label) onShown(() => give(label));
};

document.onkeydown = (event) => {
  const key = event.key.toLowerCase();
  if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (key !== "c" && !(key in COMMANDS) && !(key in CHANGES)) return;
  event.preventDefault();
  // With nowhere to type, the letters that follow would be taken for keys.
  if (key === "c") (shown && !isAboutFaces() ? $("typed") : $("file")).focus();
  // A key that is held down must not relabel a whole page.
  else if (!event.repeat || key in MOVES) press(key);
};

inTurn(async () => {
  const { scopes, start } = await ask("start");
  const linked = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  fill($("scope"), scopes.map((scope) => [scope, scope.replace(/(.*)\/(.*)/, "$2 ($1)")]), start.scope);
  const { scope, view, experiment, source } = start;
  await (kept.query ? load(kept.query, kept.sample) : openView({ scope, view, experiment, source, ...linked }));
});
