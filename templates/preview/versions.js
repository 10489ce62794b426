// The panel of versions.
import { api } from "./api.js";
import { abridged, button, byId, diffNodes, fillList, make } from "./elements.js";
import { action, notify } from "./notice.js";
import { focusTabs, onRefresh } from "./tabs.js";
import { language, word } from "./words.js";

let listed = "";

async function refresh() {
  const versions = await api("GET", "versions");
  const text = JSON.stringify(versions);
  // Drawing the same list again would close a comparison that is being read.
  if (text === listed) return;
  listed = text;
  fillList(byId("version-list"), versions.reverse().map(describe), word("noVersions"));
}

function describe({ version, time, command, model, files }) {
  const when = new Date(time).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });
  const name = command.replace(/^save (?=.)/, "");
  const comparison = make("div");
  const compareTo = (to) => () => compare(version, to, comparison);
  return make(
    "li",
    make("p", make("strong", `${version} · ${name}`), " ", make("span.faint", files.join(", "))),
    make("p.meta", make("span", when), model),
    make(
      "p.meta",
      files.length > 0 && button(".quiet", word("changes"), compareTo("after")),
      button(".quiet", word("compare"), compareTo("now")),
      button(".quiet", word(files.length ? "undo" : "restore"), () => rollBack(version)),
    ),
    comparison,
  );
}

async function compare(version, to, comparison) {
  const files = await api("GET", `versions/${version}/diff?to=${to}`);
  const parts = files.length ? files.map(describeFile) : [make("p.faint", word("unchanged"))];
  comparison.replaceChildren(...parts);
}

function describeFile({ file, hunks }) {
  return make("div.turn", make("p", make("strong", file)), hunks.map(describeHunk));
}

function describeHunk({ line, diff }) {
  return make("p.diff", make("span.faint", `${word("line", line)}: `), diffNodes(abridged(diff)));
}

async function rollBack(version) {
  const saved = await api("POST", `versions/${version}/rollback`);
  notify(saved.version ? word("rolledBack", saved.version) : word("unchanged"));
  await refresh();
  focusTabs();
}

async function save({ target: form }) {
  await api("POST", "versions", { name: form.elements.name.value });
  form.reset();
  await refresh();
}

onRefresh("versions", refresh);
byId("save-version").onsubmit = action(save);
