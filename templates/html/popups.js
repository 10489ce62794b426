// Shows the note or the entries that a mark leads to. The copy lives only as long as the popup.
(() => {
  const MARKS = ".footnote-ref, .citation a, .citation";
  const popup = document.createElement("div");
  popup.className = popup.id = "thesis-cite-popup";
  popup.setAttribute("role", "tooltip");
  let shown = null;
  let timer = 0;
  let touched = false;

  const byId = (id) => document.getElementById(id);
  const citedBy = (citation) =>
    (citation?.dataset.cites || "").split(" ").map((key) => byId("ref-" + key));

  // A short note such as "Ibid., 14" says little without its source's entry.
  function withSources(note) {
    const around = byId(note.id.replace("fn", "fnref"))?.closest(".citation");
    return [note, ...[around, ...note.querySelectorAll(".citation")].flatMap(citedBy)];
  }

  function targetsOf(mark) {
    const link = mark.getAttribute("href") || "";
    const target = link.startsWith("#") && byId(link.slice(1));
    let found = [];
    if (target) found = mark.matches(".footnote-ref") ? withSources(target) : [target];
    else if (!mark.querySelector(".footnote-ref")) found = citedBy(mark.closest(".citation"));
    return [...new Set(found)].filter(Boolean);
  }

  function markAt(node) {
    const mark = node instanceof Element && !popup.contains(node) && node.closest(MARKS);
    return mark && targetsOf(mark).length ? mark : null;
  }

  function copyOf(target) {
    const copy = document.createElement("div");
    copy.append(...target.cloneNode(true).childNodes);
    copy.querySelectorAll(".footnote-back").forEach((link) => link.remove());
    copy.querySelectorAll("[id]").forEach((element) => element.removeAttribute("id"));
    copy.querySelectorAll("a").forEach((link) => (link.tabIndex = -1));
    if (copy.querySelector(".csl-left-margin")) copy.style.display = "flex";
    return copy;
  }

  function place(mark, pointer) {
    // A citation that wraps has a box on each line.
    const boxes = [...(mark.querySelector("sup") || mark).getClientRects()];
    const box = boxes.find((line) => pointer && pointer.clientY <= line.bottom) || boxes[0];
    if (!box) return;
    popup.style.left = popup.style.top = "0";
    const own = popup.getBoundingClientRect();
    const right = document.documentElement.clientWidth - own.width - 8;
    const left = Math.max(8, Math.min((box.left + box.right - own.width) / 2, right));
    const above = box.bottom + own.height + 12 > innerHeight && box.top > own.height + 12;
    popup.style.left = left - own.left + "px";
    popup.style.top = (above ? box.top - own.height - 6 : box.bottom + 6) - own.top + "px";
  }

  function show(mark, pointer) {
    clearTimeout(timer);
    if (mark === shown) return;
    hide();
    shown = mark;
    popup.replaceChildren(...targetsOf(mark).map(copyOf));
    document.body.append(popup);
    mark.setAttribute("aria-describedby", popup.id);
    place(mark, pointer);
  }

  function hide() {
    clearTimeout(timer);
    shown?.removeAttribute("aria-describedby");
    shown = null;
    popup.remove();
  }

  document.addEventListener("pointerover", (event) => {
    if (event.pointerType === "touch") return;
    const mark = markAt(event.target);
    clearTimeout(timer);
    // The delays let the pointer cross the text, and reach the popup's own links.
    if (mark) timer = setTimeout(show, 120, mark, event);
    else if (shown && !popup.contains(event.target) && !shown.matches(":focus-visible"))
      timer = setTimeout(hide, 300);
  });
  document.addEventListener("focusin", (event) => {
    const mark = markAt(event.target);
    if (mark?.matches(":focus-visible")) show(mark);
  });
  document.addEventListener("focusout", (event) => {
    if (event.target === shown && !popup.matches(":hover")) hide();
  });
  document.addEventListener("keydown", (event) => event.key === "Escape" && hide());

  // A finger cannot hover: its first tap shows the popup, and its second follows the link.
  document.addEventListener("pointerdown", (event) => {
    touched = event.pointerType === "touch";
    if (!markAt(event.target) && !popup.contains(event.target)) hide();
  });
  document.addEventListener("click", (event) => {
    const mark = markAt(event.target);
    if (mark && touched && event.detail && mark !== shown) {
      event.preventDefault();
      show(mark, event);
    } else if (event.target.closest?.("a")) hide();
  });

  document.addEventListener("DOMContentLoaded", () => {
    for (const citation of document.querySelectorAll(".citation:not(:has(a))"))
      if (markAt(citation)) citation.tabIndex = 0;
  });
})();
