// The panel that starts a new thesis.
import { api } from "./api.js";
import { byId } from "./elements.js";
import { JobBox, isOpen } from "./jobs.js";
import { action } from "./notice.js";
import { addPdfs } from "./sources.js";
import { onRefresh } from "./tabs.js";

const SETTINGS = "topic question field type words lang style model outline".split(" ");

const form = byId("thesis-form");
const fields = form.elements;
// Only these are sent, so the form never undoes what was saved in a file meanwhile.
const typedIn = new Set();
const generating = new JobBox("generate", { onChange: followJob, beforeResume: save });

function followJob(job) {
  form.hidden = isOpen(job);
  if (!typedIn.has("budget")) fields.budget.value = job.budget || "";
}

function valueOf(name) {
  const { type, value } = fields[name];
  if (type !== "number") return value;
  return value ? Number(value) : null;
}

async function refresh() {
  await generating.showNewest();
  const thesis = await api("GET", "thesis");
  for (const name of SETTINGS) {
    if (!typedIn.has(name)) fields[name].value = thesis[name] ?? "";
  }
}

// Returns the options that belong to the job, not to the project.
async function save() {
  const changed = SETTINGS.filter((name) => typedIn.has(name));
  await api("PUT", "thesis", Object.fromEntries(changed.map((name) => [name, valueOf(name)])));
  await addPdfs(fields.pdfs.files);
  fields.pdfs.value = "";
  typedIn.clear();
  return { budget: valueOf("budget") ?? 0 };
}

async function generate() {
  await generating.start({ ...(await save()), declare: fields.declare.checked });
  generating.focus();
}

onRefresh("thesis", refresh);
form.oninput = ({ target }) => typedIn.add(target.name);
form.onsubmit = action(generate);
