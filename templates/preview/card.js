// Hovering over a citation, or giving it the focus, shows its sources. A click opens the first.
import { api, badge, byId, make, notify, sentence, textLink } from "./common.js";
import { goTo, paper, place, shown, view } from "./paper.js";
import { word } from "./words.js";

const card = byId("card");
let current = null;
let timer;

function evidenceFor(citation) {
  // A note that is only a citation stands for the sentence that has its mark.
  const note = citation.closest("li[id^=fn]");
  const mark = !citation.closest("[data-block]") && note && paper.getElementById(note.id.replace("fn", "fnref"));
  const block = (mark || citation).closest("[data-block]");
  const ask = (key) => {
    const alike = [...(block?.querySelectorAll(".citation") ?? [])].filter((other) => keysOf(other).includes(key));
    const query = { key, revision: shown.revision, nth: Math.max(0, alike.indexOf(citation)) };
    return api("GET", `evidence?${new URLSearchParams(block ? { ...query, block: block.dataset.block } : query)}`);
  };
  return Promise.all([...new Set(keysOf(citation))].map(ask));
}

const keysOf = (citation) => (citation.dataset.cites ?? "").split(" ").filter(Boolean);

function describe({ source, status, findings, passage, page, sheet }) {
  const link = { href: textLink(source.id, sheet), target: "_blank" };
  return make("div", {},
    make("p", {}, source.reference),
    source.status === "failed" && make("p", {}, badge("failed"), " ", source.findings.map(sentence).join(" ")),
    passage && make("blockquote", {}, passage),
    make("p.meta", {},
      status && badge(status),
      make("span", {}, findings.map(sentence).join(" ") || (passage && word("nearest"))),
      source.has_text ? make("a", link, page ? word("page", page) : word("open")) : !passage && word("noText")));
}

async function open(mark) {
  current = mark;
  const note = mark.matches(".footnote-ref") && paper.getElementById(mark.getAttribute("href").slice(1));
  const parts = note
    ? [make("div", {}, make("p", {}, note.textContent.replace(/↩\ufe0e?/g, "")))]
    : await evidenceFor(mark).then((found) => found.map(describe), (error) => [make("p", {}, error.message)]);
  if (current !== mark) return;
  card.replaceChildren(...parts);
  place(card, mark.getBoundingClientRect());
}

function close() {
  clearTimeout(timer);
  current = null;
  card.hidden = true;
}

function follow({ target }) {
  const mark = target.closest?.(".citation") ?? target.closest?.(".footnote-ref");
  clearTimeout(timer);
  if (mark !== current) timer = setTimeout(() => (mark ? open(mark) : close()), mark ? 120 : 300);
}

paper.addEventListener("mouseover", follow);
paper.addEventListener("focusin", follow);
paper.addEventListener("shown", close);
paper.addEventListener("keydown", ({ key }) => key === "Escape" && close());
view.addEventListener("scroll", () => current && !card.hidden && place(card, current.getBoundingClientRect()));
card.onmouseenter = () => clearTimeout(timer);
card.onmouseleave = close;

paper.addEventListener("click", async ({ target }) => {
  const citation = target.closest(".citation");
  if (!citation || !paper.getSelection().isCollapsed) return;
  const found = await evidenceFor(citation).catch(() => []);
  const clicked = target.closest("a")?.getAttribute("href");
  const readable = found.filter(({ source }) => source.has_text);
  const chosen = readable.find(({ source }) => clicked === `#ref-${source.id}`) ?? readable[0];
  if (chosen) return window.open(textLink(chosen.source.id, chosen.sheet), "_blank", "noopener");
  notify(word("noText"));
  goTo(paper.getElementById(`ref-${keysOf(citation)[0]}`));
});
