// The two panels that start a job: export, and a new thesis.
import { action, api, byId } from "./common.js";
import { isOpen, jobBox } from "./jobs.js";
import { addPdfs } from "./sources.js";

const building = jobBox("build");
byId("export-form").onsubmit = action(({ target, submitter }) =>
  building.start({ to: [submitter.value], draft: target.elements.draft.checked }));

const form = byId("thesis-form");
const fields = form.elements;
const TEXTS = ["topic", "question", "field", "type", "lang", "style", "model", "outline"];
const numberIn = (field) => (field.value ? Number(field.value) : null);
const generating = jobBox("generate", {
  resumeWith: () => ({ budget: numberIn(fields.budget) }),
  onChange: (job) => (form.hidden = isOpen(job)),
});
let isTouched = false;

const refresh = action(async () => {
  await generating.showNewest();
  const thesis = await api("GET", "thesis");
  if (!isTouched) for (const name of [...TEXTS, "words"]) fields[name].value = thesis[name] ?? "";
});

byId("thesis").addEventListener("refresh", () => refresh());
form.oninput = () => (isTouched = true);
form.onsubmit = action(async () => {
  const texts = Object.fromEntries(TEXTS.map((name) => [name, fields[name].value]));
  await api("PUT", "thesis", { ...texts, words: numberIn(fields.words) });
  await addPdfs(fields.pdfs.files);
  fields.pdfs.value = "";
  isTouched = false;
  await generating.start({ budget: numberIn(fields.budget), declare: fields.declare.checked });
  byId("generate-job").querySelector("button")?.focus();
});
