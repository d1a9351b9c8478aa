import { byId, element, request, showProblem } from "/static/page.js";

const token = location.hash.slice(1);

let state = null; // the server's last answer
let known = null; // the profile that the rater has read, as JSON
let waiting = false;

const position = () => state.question?.position ?? state.total + 1;

/** Ask the server, and move on only once it has answered, so that no label is lost unseen. */
async function go(place, label) {
  if (waiting) return;
  waiting = true;
  try {
    const put = label === undefined ? [] : ["PUT", { label }];
    state = await request(`/v1/questions/${place}`, token, ...put);
    showProblem();
    show();
  } catch (error) {
    showProblem((label === undefined ? "" : "That answer was not saved. ") + error.message);
  } finally {
    waiting = false;
  }
}

function show() {
  const { rater, done, total, question } = state;
  const speaker = question?.speaker;
  const reading = Boolean(speaker) && question.label === null && JSON.stringify(speaker) !== known;

  byId("study").hidden = false;
  byId("count").textContent = `Rater ${rater} · ${done} of ${total} done`;
  Object.assign(byId("progress"), { max: total, value: done });
  byId("back").disabled = position() === 1;
  byId("forward").disabled = !question || question.label === null;
  byId("finished").hidden = Boolean(question);
  byId("question").hidden = !question || reading;
  byId("profile").hidden = !speaker;
  byId("briefing").hidden = byId("read").hidden = !reading;
  if (speaker) showProfile(speaker);
  if (question) showQuestion(question);
  byId(reading ? "lines" : question ? "asking" : "thanks").focus({ preventScroll: true });
}

function showProfile({ name, lines }) {
  byId("speaker").replaceChildren("Things that ", element("bdi", {}, name), " has said");
  byId("line-count").textContent = lines.length;
  const shown = [...byId("lines").children].map((line) => line.textContent);
  if (JSON.stringify(shown) === JSON.stringify(lines)) return; // keeps the rater's place in them
  byId("lines").replaceChildren(...lines.map((line) => element("li", { dir: "auto" }, line)));
  byId("lines").scrollTop = 0;
}

function showQuestion({ task, query, reply, speaker, label }) {
  const asking = speaker
    ? ["Does the reply sound like ", element("bdi", {}, speaker.name), "?"]
    : ["How well does the reply answer the message?"];
  byId("asking").replaceChildren(...asking);
  byId("query").textContent = query;
  byId("reply").textContent = reply;
  for (const choices of document.querySelectorAll(".choices")) {
    choices.hidden = choices.id !== task;
    for (const button of choices.children) button.ariaPressed = String(Number(button.value) === label);
  }
}

for (const button of document.querySelectorAll(".choices button")) {
  // The second click of a double click would label the next reply unread.
  button.onclick = (event) => event.detail > 1 || go(position(), Number(button.value));
}
byId("back").onclick = () => go(position() - 1);
byId("forward").onclick = () => go(position() + 1);
byId("read").onclick = () => {
  known = JSON.stringify(state.question.speaker);
  show();
};

// A key presses the visible button that names it. A held key presses it once.
document.onkeydown = (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Enter" && event.target.matches("button")) return;
  const button = [...document.querySelectorAll("[aria-keyshortcuts]")].find(
    (each) => each.ariaKeyShortcuts.toLowerCase() === event.key?.toLowerCase() && each.offsetParent,
  );
  if (!button) return;
  event.preventDefault();
  button.click();
};
window.onhashchange = () => location.reload();
go("next");
