// The panel of versions.
import { action, api, button, byId, diffNodes, make, notify } from "./common.js";
import { language, word } from "./words.js";

let listed = "";

const refresh = action(async () => {
  const versions = await api("GET", "versions");
  // Drawing the same list again would close a comparison that is being read.
  if (listed === (listed = JSON.stringify(versions))) return;
  const items = versions.reverse().map(describe);
  byId("version-list").replaceChildren(...(items.length ? items : [make("li.faint", {}, word("noVersions"))]));
});

function describe({ version, time, command, model, files }) {
  const comparison = make("div", {});
  const compare = (to) => async () => {
    const changed = await api("GET", `versions/${version}/diff?to=${to}`);
    comparison.replaceChildren(...(changed.length ? changed.map(describeFile) : [make("p.faint", {}, word("unchanged"))]));
  };
  const rollBack = async () => {
    const saved = await api("POST", `versions/${version}/rollback`);
    notify(saved.version ? word("rolledBack", saved.version) : word("unchanged"));
    await refresh();
    byId("tab-versions").focus();
  };
  const when = new Date(time).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });
  return make("li", {},
    make("p", {}, make("strong", {}, `${version} · ${command}`), " ", make("span.faint", {}, files.join(", "))),
    make("p.meta", {}, make("span", {}, when), model),
    make("p.meta", {},
      files.length > 0 && button(".quiet", word("changes"), compare("after")),
      button(".quiet", word("compare"), compare("now")),
      button(".quiet", word(files.length ? "undo" : "restore"), rollBack)),
    comparison);
}

function describeFile({ file, hunks }) {
  return make("div.turn", {}, make("p", {}, make("strong", {}, file)),
    hunks.map(({ line, diff }) => make("p.diff", {}, make("span.faint", {}, `${word("line", line)}: `), diffNodes(diff))));
}

byId("versions").addEventListener("refresh", () => refresh());
byId("save-version").onsubmit = action(async ({ target }) => {
  await api("POST", "versions", { name: target.elements.name.value });
  target.reset();
  await refresh();
});
