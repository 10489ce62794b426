// Paper does not scroll, and one table that is too wide would shrink or cut every page.
addEventListener("beforeprint", () => {
  const root = document.documentElement;
  const rem = parseFloat(getComputedStyle(root).fontSize);
  const blocks = [...document.querySelectorAll(".table-frame > table, math[display=block]")];
  root.classList.add("measuring");
  const widths = blocks.map((block) => block.getBoundingClientRect().width / rem);
  root.classList.remove("measuring");
  blocks.forEach((block, index) => block.style.setProperty("--least-width", widths[index] || 1));
});
