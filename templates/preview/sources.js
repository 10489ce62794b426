// The panel of sources.
import { action, api, badge, button, byId, make, notify, sentence, textLink } from "./common.js";
import { isOpen, jobBox } from "./jobs.js";
import { word } from "./words.js";

const MOST = 100;
const verifying = jobBox("verify", { onChange: (job) => isOpen(job) || refresh() });
let asked = 0;

async function refresh() {
  const turn = ++asked;
  const query = new URLSearchParams({ q: byId("search").value, limit: MOST });
  const found = await api("GET", `sources?${query}`).catch((error) => error.message);
  if (turn !== asked) return;
  const sources = Array.isArray(found) ? found : [];
  const remark = sources === found ? { 0: word("noSources"), [MOST]: word("moreSources") }[sources.length] : found;
  byId("source-list").replaceChildren(...sources.map(describe), ...(remark ? [make("li.faint", {}, remark)] : []));
}

function describe(source) {
  const copy = async () => {
    await navigator.clipboard.writeText(source.marker);
    notify(word("copied", source.marker));
  };
  return make("li", {},
    make("p", {}, source.reference),
    make("p.meta", {},
      source.status && badge(source.status),
      make("span", {}, source.cited ? word("cited", source.cited) : word("uncited")),
      button(".quiet", word("copy", source.marker), copy),
      source.has_text && make("a", { href: textLink(source.id), target: "_blank" }, word("open"))),
    source.status && source.status !== "confirmed" && make("p.faint", {}, source.findings.map(sentence).join(" ")));
}

function announce(added) {
  notify([word(added.is_new ? "added" : "known", added.marker), ...added.remarks].join(" "));
}

export async function addPdfs(files) {
  for (const file of [...files]) {
    announce(await api("POST", `sources/pdf?${new URLSearchParams({ name: file.name })}`, file));
  }
}

byId("sources").addEventListener("refresh", refresh);
byId("search").oninput = refresh;
byId("verify").onclick = action(() => verifying.start());
byId("add-source").onsubmit = action(async ({ target }) => {
  announce(await api("POST", "sources", { identifier: target.elements.identifier.value }));
  target.reset();
});
byId("pdf").onchange = action(({ target }) => addPdfs(target.files).finally(() => (target.value = "")));
byId("sources").ondragover = (event) => event.preventDefault();
byId("sources").ondrop = action((event) => {
  event.preventDefault();
  return addPdfs(event.dataTransfer.files);
});
