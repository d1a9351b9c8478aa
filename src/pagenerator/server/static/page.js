// What both pages use. Users' text only ever becomes text nodes, never markup.

export const byId = (id) => document.getElementById(id);

/** A new element with these properties and children. A child that is a string stays text. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** The server's JSON answer. Throws an Error with a message for people, and the HTTP `status`. */
export async function request(path, token, method = "GET", body = undefined) {
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  let response;
  try {
    response = await fetch(path, { method, headers, body: body && JSON.stringify(body) });
  } catch {
    throw new Error("The server cannot be reached. Try again in a moment.");
  }
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  const message = answer?.error?.message ?? `The server answered with status ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

/** Show a problem at the top of the page, or, with no argument, clear it. */
export function showProblem(message = "") {
  byId("problem").textContent = message;
}
