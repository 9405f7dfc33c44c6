// Talking to the server, and telling the user when that fails.

export const byId = (id) => document.getElementById(id);

export class Refusal extends Error {}

/** The server's answer. Any failure is a Refusal whose message is meant for the user. */
export async function ask(url, body, method = body ? "POST" : "GET") {
  if (body instanceof FormData) requireSmallEnough(body);
  else if (body) body = JSON.stringify(body);
  const response = await fetch(url, { method, body }).catch(() => {
    throw new Refusal("The workbench is not answering. What you typed is still on this page.");
  });
  if (response.ok) return response;
  const field = response.headers.get("Faulty-Field");
  throw Object.assign(new Refusal(await response.text()), { status: response.status, field });
}

export const askText = async (url, body) => (await ask(url, body)).text();
export const askJson = async (url, body) => (await ask(url, body)).json();

// The server would refuse these too, but only by closing the connection.
function requireSmallEnough(data) {
  const files = [...data.values()].filter((value) => value instanceof File);
  const { mostBytes, mostFiles } = document.body.dataset;
  if (files.length >= mostFiles || files.reduce((sum, f) => sum + f.size + 1000, 0) > mostBytes) {
    throw new Refusal(
      `An upload can hold ${mostBytes / 2 ** 20} MiB, in fewer than ${mostFiles} files. ` +
        "Copy larger ones into the folder yourself.",
    );
  }
}

export function notify(message) {
  byId("notice").hidden = !message;
  byId("notice").firstElementChild.textContent = message;
}

export function faultNode(message) {
  return Object.assign(document.createElement("p"), { className: "fault", textContent: message });
}
