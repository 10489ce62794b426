// Asking the server, and making elements. Text only ever becomes text nodes.
import { word } from "./words.js";

export const byId = (id) => document.getElementById(id);
export const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

export async function api(method, path, body) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const headers = isJson ? { "Content-Type": "application/json" } : {};
  const reply = await fetch(`api/${path}`, { method, headers, body: isJson ? JSON.stringify(body) : body })
    .catch(() => Promise.reject(new Error(word("offline"))));
  const answer = await reply.json().catch(() => null);
  if (reply.ok) return answer;
  throw new Error(answer ? `${sentence(answer.error)} ${answer.hint}`.trim() : reply.statusText);
}

export function sentence(text) {
  const opened = /^[a-z]+[ ,]/.test(text) ? text[0].toUpperCase() + text.slice(1) : text;
  return opened.replace(/\.?$/, ".");
}

// `make("p.faint", {title: "…"}, child, …)`. Children that are false or empty are left out.
export function make(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  element.append(...children.flat().filter(Boolean));
  return element;
}

let noticeTimer;
export function notify(text, isError = false) {
  const notice = Object.assign(byId("notice"), { hidden: !text, textContent: text });
  notice.classList.toggle("error", isError);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (notice.hidden = true), isError ? 12000 : 5000);
}

// A listener that runs once at a time, and shows its failure.
export function action(work) {
  let isBusy = false;
  return async (event) => {
    if (event?.type === "submit") event.preventDefault();
    if (isBusy) return;
    const control = event?.submitter ?? event?.target;
    isBusy = true;
    control?.setAttribute?.("aria-busy", "true");
    try {
      await work(event);
    } catch (error) {
      notify(error.message, true);
    } finally {
      isBusy = false;
      control?.removeAttribute?.("aria-busy");
    }
  };
}

export const button = (kind, text, work) => make(`button${kind}`, { type: "button", onclick: action(work) }, text);
export const badge = (status) => make(`span.badge.${status}`, {}, word(status));
export const diffNodes = (diff) =>
  diff.map(({ mark, text }) => (mark === "same" ? text : make(mark === "added" ? "ins.change" : "del.change", {}, text)));
export const textLink = (key, sheet) =>
  `api/sources/${encodeURIComponent(key)}/text${sheet ? `#page=${sheet}` : ""}`;
