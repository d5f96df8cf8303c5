// Calling the server. Every error has a `message` for people, and perhaps a `status` and a `code`.

import { ask, h, sentence } from "./dom.js";

/** What /api/info said. */
export const server = {};

let asking = null; // one question for all the requests that wait for the token

const problem = (message, fields) => Object.assign(new Error(message), fields);

async function askForToken(wasWrong) {
  const field = h("input", {
    type: "password", autocomplete: "current-password", required: true, pattern: "[!-~]+", "aria-label": "Token",
  });
  const detail = wasWrong ? "That token was wrong." : "It was given to mien serve with --token.";
  const token = await ask("This server needs its token", "Continue", { detail, field });
  if (token) sessionStorage.setItem("token", token);
  asking = null;
  return token;
}

/** The response, after waiting out a full queue and, unless it is `unasked` for, asking for the token. */
export async function send(url, { unasked, ...options } = {}) {
  for (let attempt = 0; ; attempt++) {
    const token = sessionStorage.getItem("token");
    const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
    const response = await fetch(url, { ...options, headers }).catch(() => {
      const file = options.body instanceof FormData && [...options.body.values()].some((part) => part.name);
      throw problem(`The server does not answer${file ? ", or the file cannot be read" : ""}. Is mien serve still running?`);
    });
    if (response.status === 401 && !unasked && (await (asking ??= askForToken(Boolean(token))))) continue;
    if (response.status !== 503 || !response.headers.has("Retry-After") || attempt >= 10) return response;
    await new Promise((resume) => setTimeout(resume, 1000));
  }
}

/** The response itself if it is the server's, and good. */
export async function checked(response) {
  const { ok, status, headers } = response;
  const kind = headers.get("Content-Type") ?? "";
  if (ok && !kind.startsWith("text/")) return response;
  if (status === 401) throw problem("This server needs its token.", { status });
  const answer = await response.json().catch(() => null);
  if (typeof answer?.error !== "string") {
    const cause = { 413: "the upload is too large for it", 502: "it cannot reach mien", 504: "mien took too long" };
    throw problem(`A proxy answered instead of mien, with status ${status}: ${cause[status] ?? "it may want you to sign in"}.`);
  }
  const text = answer.path || answer.photos || /^\S+: /.test(answer.error) ? answer.error : sentence(answer.error);
  throw problem(text, { status, code: answer.code, photos: answer.photos });
}

async function read(response) {
  const isJson = (await checked(response)).headers.get("Content-Type") === "application/json";
  return (isJson ? response.json() : response.blob()).catch(() => {
    throw problem("The server's answer was cut off.");
  });
}

export const get = (path, query = {}, options = {}) =>
  send(`/api/${path}?${new URLSearchParams(query)}`, options).then(read);

export const post = (path, value = {}, options = {}) =>
  send(`/api/${path}`, {
    method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(value), ...options,
  }).then(read);

/** Send `files` as a form. One that came in a folder goes by its `path`. */
export async function upload(route, files, fields = {}) {
  if (files.reduce((sum, file) => sum + file.size, 0) > server.largest_upload) {
    throw problem(`too large: the limit is ${server.largest_upload / 1e6} MB`, { status: 413 });
  }
  const body = new FormData();
  for (const file of files) body.append("photo", file, file.path ?? file.name);
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  return read(await send(`/api/${route}`, { method: "POST", body }));
}

/** A file as the server decodes it, with its faces and their templates. An error names the file. */
export const preview = (file) => upload("preview", [file]).catch((error) => {
  throw Object.assign(error, { message: `${file.name}: ${error.message}` });
});
