// The faults, as a list and in the margin.
import { badge, button, byId, fillList, make } from "./elements.js";
import { blockAt, blocks, goTo, paper } from "./paper.js";
import { sentence, word } from "./words.js";

export function drawFaults({ diagnostics, html }) {
  const hasError = diagnostics.some(({ severity }) => severity === "error");
  Object.assign(byId("fault-count"), {
    hidden: !diagnostics.length,
    textContent: diagnostics.length,
    className: hasError ? "count error" : "count warning",
  });
  fillList(byId("fault-list"), diagnostics.map(describe), word(html ? "noFaults" : "empty"));
  for (const element of paper.querySelectorAll("[data-fault]")) {
    delete element.dataset.fault;
    element.title = "";
  }
  diagnostics.forEach(markInMargin);
}

function describe({ severity, file, line, code, message, hint, block }) {
  const place = [file, line].filter(Boolean).join(":");
  const content = [
    make("span.meta", badge(severity), place && make("span", place), make("span", code)),
    make("span", sentence(message)),
    make("span.faint", hint),
  ];
  if (block === null) return make("li", make("div.item", content));
  const item = button(".item", content, () => goTo(nearestShown(block)));
  return make("li", item);
}

// An image, a block of code or an aligned table has no number on the page.
function nearestShown(number) {
  return blockAt(number) ?? blocks().find((block) => Number(block.dataset.block) > number);
}

function markInMargin({ block, severity, message }) {
  const element = blockAt(block);
  if (!element) return;
  if (element.dataset.fault !== "error") element.dataset.fault = severity;
  element.title = `${element.title}\n${sentence(message)}`.trim();
  // The browser's tooltip would lie over the card.
  for (const mark of element.querySelectorAll(".citation, .footnote-ref")) mark.title = "";
}
