import { byId, element, request, showProblem } from "/static/page.js";

const FIRST_CHOSEN = 6;
const HUES = [250, 20, 165, 325, 205, 45, 285, 110];

const chosen = new Map(); // speaker id -> card
let asked = null; // the query and seed of the replies shown
let partner = null; // the speaker in the chat

async function call(path, body) {
  try {
    const answer = await request(path, sessionStorage.getItem("key"), body ? "POST" : "GET", body);
    showProblem();
    return answer;
  } catch (error) {
    if (error.status !== 401) showProblem(error.message);
    else askForKey();
    return null;
  }
}

/** Like `call`, but an answer that a later call has overtaken is undefined. */
function latestOnly() {
  let latest = 0;
  return async (...callArguments) => {
    const mine = ++latest;
    const answer = await call(...callArguments);
    return mine === latest ? answer : undefined;
  };
}
const callForReplies = latestOnly();
const callForSpeakers = latestOnly();

function askForKey() {
  showProblem(sessionStorage.getItem("key") ? "That is not this server's API key." : "");
  byId("playground").hidden = true;
  byId("unlock").hidden = false;
  byId("key").select();
}

/** A speaker's name, over whatever tells them from a namesake. */
function naming({ id, name, note }) {
  const details = [id, note].filter((detail) => detail && detail !== name).join(" · ");
  return [element("bdi", {}, name), element("span", { className: "faint note" }, details)];
}

// Side by side

function addCard(speaker) {
  const action = (text, ariaLabel, onclick) =>
    element("button", { className: "small", ariaLabel, onclick }, text);
  const remove = () => {
    toggle(speaker);
    byId("replies").querySelector("button")?.focus();
  };
  const heading = element(
    "div",
    { className: "row" },
    element("h3", {}, ...naming(speaker)),
    action("Chat", `Chat with ${speaker.name}`, () => chatWith(speaker)),
    action("×", `Remove ${speaker.name}`, remove),
  );
  const reply = element("p", { className: "reply", dir: "auto" });
  const card = element("li", { className: "card" }, heading, reply);
  const taken = [...chosen.values()].map((other) => Number(other.style.getPropertyValue("--hue")));
  const hue = HUES.find((free) => !taken.includes(free)) ?? HUES[chosen.size % HUES.length];
  card.style.setProperty("--hue", hue);
  chosen.set(speaker.id, card);
  byId("replies").append(card);
}

function toggle(speaker) {
  if (partner) return chatWith(speaker);
  chosen.get(speaker.id)?.remove();
  if (!chosen.delete(speaker.id)) addCard(speaker);
  markChosen();
  compare();
}

async function compare() {
  if (!chosen.size) byId("hint").textContent = "Choose some speakers from the list.";
  else if (!asked) byId("hint").textContent = "Type a line, and each speaker answers it.";
  if (!chosen.size || !asked) return;
  const { query, seed } = asked;
  const prompts = [...chosen.keys()].map((speaker) => ({ query, speaker }));
  byId("replies").ariaBusy = "true";
  const answer = await callForReplies("/v1/replies", { prompts, seed, style: style() });
  if (answer === undefined) return;
  const replies = new Map(answer?.replies.map(({ speaker, reply }) => [speaker, reply]));
  for (const [id, card] of chosen) card.querySelector(".reply").textContent = replies.get(id) ?? "";
  byId("replies").ariaBusy = "false";
  byId("hint").textContent = answer ? `Seed ${seed}. Send the line again for other replies.` : "";
}

// Chat

function chatWith(speaker) {
  if (speaker?.id !== partner?.id) byId("log").replaceChildren();
  partner = speaker;
  byId("chat").hidden = !speaker;
  byId("compare").hidden = Boolean(speaker);
  byId("partner").replaceChildren(...(speaker ? naming(speaker) : []));
  byId("query").value = speaker ? "" : (asked?.query ?? "");
  byId("query").focus();
  markChosen();
  if (!speaker) compare();
}

async function chat(query) {
  const sent = element("p", { className: "bubble sent", dir: "auto" }, query);
  const log = byId("log");
  log.append(sent);
  byId("query").value = "";
  const prompts = [{ query, speaker: partner.id }];
  const answer = await call("/v1/replies", { prompts, style: style() });
  if (answer) {
    sent.after(element("p", { className: "bubble", dir: "auto" }, answer.replies[0].reply));
  } else {
    sent.remove();
    byId("query").value ||= query;
  }
  log.scrollTop = log.scrollHeight;
}

// Speakers

async function search() {
  const text = byId("search").value;
  const found = await callForSpeakers(`/v1/speakers?${new URLSearchParams({ search: text })}`);
  if (!found) return null;
  const rows = found.speakers.map((speaker) => {
    const count = element("span", { className: "faint count", title: "Training replies" });
    count.append(speaker.replies.toLocaleString());
    const properties = { value: speaker.id, tabIndex: -1, onclick: () => toggle(speaker) };
    const name = element("span", {}, ...naming(speaker));
    return element("li", {}, element("button", properties, name, count));
  });
  byId("speakers").replaceChildren(...rows);
  if (rows.length) rows[0].firstChild.tabIndex = 0;
  markChosen();
  const total = found.total.toLocaleString();
  byId("found").textContent =
    found.total > rows.length ? `${rows.length} of ${total}. Search for others.` : `${total} found.`;
  return found;
}

function markChosen() {
  for (const button of byId("speakers").querySelectorAll("button")) {
    button.ariaPressed = String(partner ? partner.id === button.value : chosen.has(button.value));
  }
}

async function onPickerKey(event) {
  if (event.isComposing) return;
  if (event.key === "Enter" && event.target === byId("search")) {
    if (await search()) byId("speakers").querySelector("button")?.click();
  } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
    event.preventDefault();
    const stops = [...byId("picker").querySelectorAll("input, button")];
    stops[stops.indexOf(event.target) + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
  }
}

// Controls

const style = () => byId("style").valueAsNumber;

function showStyle() {
  const words = [[0.2, "neutral"], [0.7, "faint"], [1.2, "natural"], [2, "strong"]];
  const word = words.find(([most]) => style() <= most)?.[1] ?? "caricature";
  byId("style").ariaValueText = byId("style-value").value = `${style().toFixed(1)} ${word}`;
}

async function start() {
  const found = await search();
  if (!found) return;
  byId("model").textContent = found.model;
  byId("unlock").hidden = true;
  byId("playground").hidden = false;
  if (!chosen.size) found.speakers.slice(0, FIRST_CHOSEN).forEach(addCard);
  showStyle();
  chatWith(null);
}

byId("ask").onsubmit = (event) => {
  event.preventDefault();
  const query = byId("query").value;
  if (partner) return void chat(query);
  asked = { query, seed: Math.floor(Math.random() * 1e6) };
  compare();
};
byId("unlock").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("key", byId("key").value.trim());
  start();
};
byId("style").oninput = showStyle;
byId("style").onchange = () => partner || compare();
byId("search").oninput = search;
byId("picker").onkeydown = onPickerKey;
byId("leave").onclick = () => chatWith(null);
byId("stage").onkeydown = (event) => {
  if (partner && event.key === "Escape" && !event.isComposing) chatWith(null);
};
start();
