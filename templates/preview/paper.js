// The thesis, in a frame in which no script runs. This module works on it from outside.
import { byId } from "./common.js";
import { focusTabs } from "./tabs.js";

// As in preview/mapping.py: what the build made, and the sign that stands for it.
const GENERATED = ".citation, .footnote-ref, .thesis-cite-crossref, mark, .mark, math, code";
const UNWRITTEN = ".footnote-back, .header-section-number, .caption-label, .decision";
const OBJECT = "\ufffc";

const frame = byId("paper");
if (!frame.contentDocument.querySelector("link")) await new Promise((loaded) => (frame.onload = loaded));
export const paper = frame.contentDocument;
export const view = frame.contentWindow;
export let shown = { revision: null, html: "", diagnostics: [] };

const blocks = () => [...paper.querySelectorAll("[data-block]")];
export const blockAt = (number) => paper.querySelector(`[data-block="${number}"]`);
const elementOf = (node) => (node.nodeType === Node.ELEMENT_NODE ? node : node.parentElement);

export function show(document) {
  shown = document;
  const anchor = topmost();
  const page = new DOMParser().parseFromString(document.html, "text/html");
  const [old, styles] = [paper, page].map(({ head }) => [...head.querySelectorAll("style")]);
  if (old.length !== styles.length || styles.some((style, n) => !style.isEqualNode(old[n]))) {
    old.forEach((style) => style.remove());
    paper.head.prepend(...styles);
  }
  for (const name of ["lang", "dir", "className"]) paper.documentElement[name] = page.documentElement[name];
  paper.body.replaceChildren(...page.body.childNodes);
  for (const block of blocks()) block.tabIndex = -1;
  for (const fault of document.diagnostics) {
    const block = blockAt(fault.block);
    if (block && block.dataset.fault !== "error") block.dataset.fault = fault.severity;
    if (block) block.title = `${block.title}\n${fault.message}`.trim();
  }
  restore(anchor);
  paper.dispatchEvent(new Event("shown"));
}

// The first paragraphs in view, so that a change above them does not move what is being read.
function topmost() {
  const visible = blocks().filter((block) => block.getBoundingClientRect().bottom > 0).slice(0, 4);
  const marks = visible.map((block) => ({ text: block.textContent, top: block.getBoundingClientRect().top }));
  return { scrollY: view.scrollY, marks };
}

function restore({ scrollY, marks }) {
  view.scrollTo(0, scrollY);
  for (const { text, top } of scrollY ? marks : []) {
    const shifts = blocks().filter((block) => block.textContent === text).map((b) => b.getBoundingClientRect().top - top);
    if (shifts.length) return view.scrollBy(0, shifts.reduce((a, b) => (Math.abs(a) <= Math.abs(b) ? a : b)));
  }
}

export function goTo(element, focusOptions) {
  if (!element) return;
  if (!element.hasAttribute("tabindex")) element.tabIndex = element.tabIndex;
  element.scrollIntoView({ block: element.matches("h1, h2, h3") ? "start" : "center" });
  element.focus({ preventScroll: true, ...focusOptions });
}

// Beside a box of the frame, and inside the frame.
export function place(floating, box) {
  floating.hidden = false;
  const fitsBelow = box.bottom + floating.offsetHeight + 12 < frame.clientHeight;
  floating.style.top = `${Math.max(4, fitsBelow ? box.bottom + 6 : box.top - floating.offsetHeight - 6)}px`;
  floating.style.left = `${Math.max(8, Math.min(box.left, frame.clientWidth - floating.offsetWidth - 24))}px`;
}

// What is selected, or else the paragraph that has the focus; null if that is no written text.
export function chosenRange() {
  const selection = paper.getSelection();
  const range = paper.createRange();
  const focused = paper.activeElement?.closest("[data-block]");
  if (selection.isCollapsed) return focused && (range.selectNodeContents(focused), range);
  const chosen = selection.getRangeAt(0).cloneRange();
  // A triple click ends at the start of the next paragraph, of which it takes nothing.
  const parts = blocks().filter((block) => chosen.intersectsNode(block)).map((block) => {
    const part = chosen.cloneRange();
    if (!block.contains(part.startContainer)) part.setStart(block, 0);
    if (!block.contains(part.endContainer)) part.setEnd(block, block.childNodes.length);
    return part;
  }).filter((part) => part.toString().trim());
  if (!parts.length) return null;
  range.setStart(parts[0].startContainer, parts[0].startOffset);
  range.setEnd(parts.at(-1).endContainer, parts.at(-1).endOffset);
  // The server takes words and markup whole, and the diff must stand for no more than this range.
  const letters = (text, pattern) => text?.match(pattern)[0].length ?? 0;
  const { startContainer, startOffset, endContainer, endOffset } = range;
  range.setStart(startContainer, startOffset - letters(startContainer.data?.slice(0, startOffset + 1), /[\p{L}\p{N}]*(?=[\p{L}\p{N}]$)|$/u));
  range.setEnd(endContainer, endOffset + letters(endContainer.data?.slice(Math.max(endOffset - 1, 0)), /(?<=^[\p{L}\p{N}])[\p{L}\p{N}]*|$/u));
  const [first, last] = [range.startContainer, range.endContainer].map((node) => outermost(elementOf(node)));
  if (first) range.setStartBefore(first);
  if (last) range.setEndAfter(last);
  return range;
}

function outermost(element) {
  const made = element.closest(`${GENERATED}, em, strong, a`);
  return made && (outermost(made.parentElement) ?? made);
}

// A point as the server takes it: its paragraph, and that paragraph's text on either side.
export function pointAt(node, offset) {
  const block = elementOf(node).closest("[data-block]");
  const [before, after] = ["setEnd", "setStart"].map((cut) => {
    const side = paper.createRange();
    side.selectNodeContents(block);
    side[cut](node, offset);
    const copy = side.cloneContents();
    copy.querySelectorAll(`${UNWRITTEN}, [data-block]`).forEach((element) => element.remove());
    copy.querySelectorAll(GENERATED).forEach((element) => element.replaceWith(OBJECT));
    return copy.textContent;
  });
  return { block: Number(block.dataset.block), before, after };
}

paper.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape" && byId("card").hidden) return focusTabs();
  const step = { j: 1, k: -1 }[event.key.toLowerCase()];
  if (!step) return;
  const all = blocks();
  const at = all.indexOf(paper.activeElement?.closest("[data-block]"));
  paper.getSelection().removeAllRanges();
  goTo(at < 0 ? all.find((block) => block.getBoundingClientRect().top >= 0) : all[at + step]);
});

// The frame never leaves the thesis: a link scrolls, or opens a tab of its own.
paper.addEventListener("click", (event) => {
  const address = event.target.closest("a, area")?.getAttribute("href") ?? "";
  if (event.target.closest("a, area")) event.preventDefault();
  if (event.target.closest(".citation")) return;
  if (address.startsWith("#")) goTo(paper.getElementById(decodeURIComponent(address.slice(1))));
  else if (/^https?:/i.test(address)) window.open(address, "_blank", "noopener,noreferrer");
});
