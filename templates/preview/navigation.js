// Moving through the thesis, by key and by link.
import { byId } from "./elements.js";
import { blockOf, blocks, goTo, paper } from "./paper.js";
import { focusTabs } from "./tabs.js";

export function onKey(key, work) {
  paper.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.key.toLowerCase() !== key) return;
    event.preventDefault();
    work(event);
  });
}

function moveBy(step) {
  const all = blocks();
  const at = all.indexOf(blockOf(paper.activeElement));
  paper.getSelection().removeAllRanges();
  goTo(at < 0 ? all.find((block) => block.getBoundingClientRect().top >= 0) : all[at + step]);
}

// The frame never leaves the thesis: a link scrolls, or opens a tab of its own.
function followLink(event) {
  const link = event.target.closest("a, area");
  if (!link) return;
  event.preventDefault();
  const address = link.closest(".citation") ? "" : (link.getAttribute("href") ?? "");
  if (address.startsWith("#")) goTo(paper.getElementById(decodeURIComponent(address.slice(1))));
  else if (/^https?:/i.test(address)) window.open(address, "_blank", "noopener,noreferrer");
}

// The paragraph that had the focus, if it is still in view, else the first that is.
function returnToText() {
  const last = blockOf(paper.activeElement);
  const isInView = (block) => {
    const { top, bottom } = block.getBoundingClientRect();
    return bottom > 0 && top < paper.documentElement.clientHeight;
  };
  (last && isInView(last) ? last : blocks().find(isInView))?.focus({ preventScroll: true });
}

onKey("j", () => moveBy(1));
onKey("k", () => moveBy(-1));
paper.addEventListener("click", followLink);
// In the capturing phase, which comes before the card closes for the same key.
paper.addEventListener(
  "keydown",
  ({ key }) => key === "Escape" && byId("card").hidden && focusTabs(),
  { capture: true },
);
document.addEventListener("keydown", ({ key }) => key === "Escape" && returnToText());
