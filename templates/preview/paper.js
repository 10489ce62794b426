// The thesis, in a frame in which no script runs. The other modules work on it from outside.
import { byId } from "./elements.js";

const LANDMARKS = 4;
const GAP = 6;

const frame = byId("paper");
if (!frame.contentDocument.querySelector("link")) {
  await new Promise((loaded) => (frame.onload = loaded));
}
export const paper = frame.contentDocument;
export const view = frame.contentWindow;
// The server's answer that is on show. `paper` gets a "shown" event when it is redrawn.
export let shown = { revision: null, html: "", diagnostics: [] };
// A range is valid for as long as this count stays the same.
export let drawings = 0;

// A block is an element that shows one paragraph, heading, item or row of the markdown.
export const blocks = () => [...paper.querySelectorAll("[data-block]")];
export const blockAt = (number) => paper.querySelector(`[data-block="${number}"]`);
export const elementOf = (node) => (node.closest ? node : node.parentElement);
export const blockOf = (node) => elementOf(node).closest("[data-block]");

// An equal page is left alone, and with it the selection, the focus and an open diff.
export function show(thesis) {
  const isEqual = thesis.html === shown.html && thesis.is_outdated === shown.is_outdated;
  shown = thesis;
  if (isEqual) return;
  drawings += 1;
  const position = readingPosition();
  const refocus = rememberFocus();
  const page = new DOMParser().parseFromString(thesis.html, "text/html");
  adoptStyles(page);
  paper.body.replaceChildren(...page.body.childNodes);
  for (const block of blocks()) {
    block.tabIndex = -1;
    if (thesis.is_outdated) delete block.dataset.block;
  }
  for (const citation of paper.querySelectorAll(".citation:not(:has(a))")) citation.tabIndex = 0;
  returnTo(position);
  refocus();
  paper.dispatchEvent(new Event("shown"));
}

// Replacing equal styles would make the browser load the fonts again.
function adoptStyles(page) {
  const [old, styles] = [paper, page].map(({ head }) => [...head.querySelectorAll("style")]);
  if (old.length !== styles.length || styles.some((style, n) => !style.isEqualNode(old[n]))) {
    old.forEach((style) => style.remove());
    paper.head.prepend(...styles);
  }
  for (const name of ["lang", "dir", "className"]) {
    paper.documentElement[name] = page.documentElement[name];
  }
}

// The paragraph with the same words gets the focus again, else the one in its place.
function rememberFocus() {
  const focused = paper.hasFocus() && blockOf(paper.activeElement);
  if (!focused) return () => {};
  const [text, index] = [focused.textContent, blocks().indexOf(focused)];
  return () => {
    const all = blocks();
    const same = [all[index], ...all].find((block) => block?.textContent === text);
    (same ?? all[index])?.focus({ preventScroll: true });
  };
}

const topOf = (element) => element.getBoundingClientRect().top;

// The first paragraphs in view, so that a change above them does not move what is being read.
function readingPosition() {
  const inView = blocks().filter((block) => block.getBoundingClientRect().bottom > 0);
  const landmarks = inView
    .slice(0, view.scrollY ? LANDMARKS : 0)
    .map((block) => ({ text: block.textContent, top: topOf(block) }));
  return { scrollY: view.scrollY, landmarks };
}

function returnTo({ scrollY, landmarks }) {
  view.scrollTo(0, scrollY);
  for (const { text, top } of landmarks) {
    const [smallest] = blocks()
      .filter((block) => block.textContent === text)
      .map((block) => topOf(block) - top)
      .sort((a, b) => Math.abs(a) - Math.abs(b));
    if (smallest !== undefined) return view.scrollBy(0, smallest);
  }
}

export function goTo(element, focusOptions) {
  if (!element) return;
  if (element.tabIndex < 0) element.tabIndex = -1; // only the attribute lets it take the focus
  element.scrollIntoView({ block: element.matches("h1, h2, h3") ? "start" : "center" });
  element.focus({ preventScroll: true, ...focusOptions });
}

// Below or above a box of the frame, wherever there is room, and never over it.
export function place(floating, box) {
  const [above, below] = [box.top - 2 * GAP, frame.clientHeight - box.bottom - 2 * GAP];
  floating.hidden = false;
  floating.style.maxHeight = `${Math.max(above, below)}px`;
  const { offsetWidth: width, offsetHeight: height } = floating;
  const top = height <= below ? box.bottom + GAP : box.top - GAP - height;
  const left = Math.min(box.left, paper.documentElement.clientWidth - width - GAP);
  floating.style.top = `${Math.max(GAP, Math.min(top, frame.clientHeight - height - GAP))}px`;
  floating.style.left = `${Math.max(GAP, left)}px`;
}
