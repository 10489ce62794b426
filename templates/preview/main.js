// Follows the project's revisions, and draws the bar, the contents and the faults of each.
import { api, badge, button, byId, make, notify, pause, sentence } from "./common.js";
import { blockAt, goTo, paper, show, shown } from "./paper.js";
import { refreshPanel, showPanel } from "./tabs.js";
import { switchLanguage, translatePage, word } from "./words.js";
import "./card.js";
import "./chat.js";
import "./thesis.js";
import "./versions.js";

function drawBar({ title, words, target }) {
  document.title = byId("title").textContent = title || "thesis-cite";
  byId("words").textContent = target ? word("wordsOf", words, target) : word("words", words);
  Object.assign(byId("meter"), { hidden: !target, max: target || 1, value: words });
}

function drawContents({ headings, html }) {
  const follow = (event, id) => {
    event.preventDefault();
    goTo(paper.getElementById(id), { focusVisible: event.detail === 0 });
  };
  const link = ({ id, text }) => make("a", { href: "#", onclick: (event) => follow(event, id) }, text);
  byId("contents").replaceChildren(...headings.map((heading) => make(`li.level-${heading.level}`, {}, link(heading))));
  byId("empty").hidden = Boolean(html);
}

function drawFaults({ diagnostics }) {
  const describe = (fault) => {
    const item = button(".item", "", () => goTo(blockAt(fault.block)));
    const place = [fault.file, fault.line].filter(Boolean).join(":");
    item.append(
      make("span.meta", {}, badge(fault.severity), make("span", {}, place), make("span", {}, fault.code)),
      make("span", {}, sentence(fault.message)),
      make("span.faint", {}, fault.hint));
    return make("li", {}, item);
  };
  const worst = diagnostics.some(({ severity }) => severity === "error") ? "error" : "warning";
  const count = { hidden: !diagnostics.length, textContent: diagnostics.length, className: `count ${worst}` };
  Object.assign(byId("fault-count"), count);
  byId("fault-list").replaceChildren(...(diagnostics.length ? diagnostics.map(describe) : [make("li.faint", {}, word("noFaults"))]));
}

translatePage();
byId("language").onclick = switchLanguage;

// After a restart, the server counts its revisions anew.
for (let after = ""; ; ) {
  try {
    const next = await api("GET", `document${after}`);
    if (shown.revision === null && !next.html && !next.diagnostics.length) showPanel("thesis");
    if (next.revision !== shown.revision || !after) {
      [show, drawBar, drawContents, drawFaults].forEach((draw) => draw(next));
      refreshPanel();
    }
    after = `?after=${next.revision}`;
  } catch (error) {
    notify(error.message, true);
    after = "";
    await pause(1000);
  }
}
