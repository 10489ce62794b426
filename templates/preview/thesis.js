// The panel that starts a new thesis.
import { addPdfs } from "./adding.js";
import { api } from "./api.js";
import { button, byId, make } from "./elements.js";
import { JobBox, isOpen } from "./jobs.js";
import { recall, remember } from "./memory.js";
import { action } from "./notice.js";
import { onRefresh } from "./tabs.js";
import { word } from "./words.js";

const SETTINGS = "topic question field type words lang style model outline".split(" ");

const [form, question] = [byId("thesis-form"), byId("thesis-question")];
const fields = form.elements;
// Only these values are sent, so the form never undoes what was saved in a file meanwhile.
const typed = new Map(recall("thesis", []));
const generating = new JobBox("generate", { onChange: followJob, onResume: () => start(true) });

function valueOf(name) {
  const { type, value, checked } = fields[name];
  if (type === "number") return value ? Number(value) : null;
  return type === "checkbox" ? checked : value;
}

function fill(values) {
  for (const [name, value] of Object.entries({ ...values, ...Object.fromEntries(typed) })) {
    if (valueOf(name) === value) continue;
    fields[name][fields[name].type === "checkbox" ? "checked" : "value"] = value ?? "";
  }
}

function noteTyping({ target: { name } }) {
  question.replaceChildren();
  if (name !== "pdfs") typed.set(name, valueOf(name));
  remember("thesis", [...typed]);
}

function followJob(job) {
  form.hidden = isOpen(job);
  fill({ budget: job.budget || null, declare: job.declare });
}

async function refresh() {
  await generating.showNewest();
  fill(await api("GET", "thesis"));
}

const typedSettings = () => Object.fromEntries([...typed].filter(([n]) => SETTINGS.includes(n)));

// Two theses in one folder would be interleaved, so the writer is asked before anything is written.
async function start(resumes) {
  const { files, others, is_other, folder } = await api("POST", "thesis/earlier", typedSettings());
  if (!files.length || (resumes && !is_other)) return run(resumes);
  const anew = async () => {
    await api("POST", "thesis/set-aside", typedSettings());
    await run(false);
  };
  const choices = make(
    "p.decision",
    button("", word("startAnew"), anew),
    button("", word("keepThem"), () => run(false)),
    button("", word("cancel"), () => question.replaceChildren()),
  );
  const texts = [
    word(is_other ? "otherThesis" : "begunThesis", files.join(", ")),
    word("anewHelp", folder),
    ...(others.length ? [word("alsoMoved", others.join(", "))] : []),
  ];
  const box = make("div.turn", { tabIndex: -1 }, ...texts.map((text) => make("p", text)), choices);
  question.replaceChildren(box);
  box.focus();
}

async function run(resumes) {
  question.replaceChildren();
  const sent = new Map(typed);
  await api("PUT", "thesis", typedSettings());
  const failures = await addPdfs(fields.pdfs.files, { asks: false });
  if (failures.length) throw new Error(failures.join("\n"));
  fields.pdfs.value = "";
  const options = { budget: valueOf("budget") ?? 0, declare: valueOf("declare") };
  await (resumes ? generating.resume(options) : generating.start(options));
  for (const [name, value] of sent) if (typed.get(name) === value) typed.delete(name);
  remember("thesis", [...typed]);
  generating.focus();
}

fill({});
onRefresh("thesis", refresh);
form.oninput = noteTyping;
form.onsubmit = action(() => start(false));
