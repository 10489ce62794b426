// A box that shows the newest job of one command, and follows it while it runs.
import { api, pause } from "./api.js";
import { badge, button, byId, make } from "./elements.js";
import { sentence, word } from "./words.js";

const POLL_MILLISECONDS = 300;

export const isOpen = (job) => job?.status === "queued" || job?.status === "running";

export class JobBox {
  #command;
  #element;
  #hooks;
  #job = null;

  // `onChange` gets each new state. `beforeResume` gives the options to resume with; without it,
  // a job is started anew instead.
  constructor(command, { onChange, beforeResume } = {}) {
    this.#command = command;
    this.#element = byId(`${command}-job`);
    this.#hooks = { onChange, beforeResume };
  }

  async start(options) {
    this.#follow(await api("POST", "jobs", { command: this.#command, ...options }));
  }

  // Also one that was started by a script, or before the page was loaded.
  async showNewest(isWanted = () => true) {
    const known = this.#job;
    if (isOpen(known)) return;
    const job = (await api("GET", "jobs")).findLast(({ command }) => command === this.#command);
    if (job && isWanted(job) && this.#job === known) this.#follow(job);
  }

  focus() {
    this.#element.querySelector("button, a")?.focus();
  }

  async #follow(job) {
    this.#show(job);
    while (isOpen(job)) {
      await pause(POLL_MILLISECONDS);
      // While the server is gone, the banner says so.
      const now = await api("GET", `jobs/${job.id}`).catch(() => job);
      if (this.#job !== job) return;
      job = now;
      this.#show(job);
    }
  }

  #show(job) {
    const last = this.#job;
    this.#job = job;
    if (JSON.stringify(job) === JSON.stringify(last)) return;
    const hadFocus = this.#element.contains(document.activeElement);
    // The buttons stay while the status does, or progress would take one from under a click.
    if (last?.id !== job.id || statusOf(last) !== statusOf(job)) {
      this.#element.replaceChildren(make("div.job", make("div"), this.#controls(job)));
    }
    this.#element.querySelector(".job > div").replaceWith(describe(job));
    this.#element.querySelector(".log.faint")?.scrollTo(0, Number.MAX_SAFE_INTEGER);
    if (hadFocus) this.focus();
    this.#hooks.onChange?.(job);
  }

  #controls(job) {
    const { beforeResume } = this.#hooks;
    const change = async (verb, body) => {
      this.#follow(await api("POST", `jobs/${job.id}/${verb}`, body));
    };
    const resume = async () => change("resume", await beforeResume());
    if (isOpen(job)) return !job.cancelled && button("", word("cancel"), () => change("cancel"));
    return job.status === "failed" && beforeResume && button(".primary", word("resume"), resume);
  }
}

function statusOf(job) {
  if (!job.cancelled || job.status === "done") return job.status;
  return isOpen(job) ? "cancelling" : "cancelled";
}

function describe(job) {
  const { doing, done, total, tokens } = job.progress;
  return make(
    "div",
    make(
      "p.meta",
      badge(statusOf(job)),
      tokens > 0 && make("span", word("tokens", tokens)),
      isOpen(job) && doing && make("span", total ? `${doing}: ${done}/${total}` : doing),
    ),
    describeSteps(job),
    isOpen(job) && make("progress", total ? { value: done, max: total } : {}),
    job.remarks.length > 0 && make("p.log.faint", job.remarks.join("\n")),
    !job.cancelled && job.error && describeError(job.error),
    job.outputs.map((name, number) => describeOutput(job, name, number)),
  );
}

function describeSteps(job) {
  const { steps, finished, step } = job.progress;
  function describeStep(name) {
    const state = finished.includes(name) ? "done" : name === step ? statusOf(job) : "ahead";
    return make(`li.badge.${state}`, word(`step-${name}`));
  }
  return steps.length > 1 && make("ol.steps", steps.map(describeStep));
}

function describeError(error) {
  const lines = error.split("\n").map((line) => make("p", sentence(line)));
  return make("div.log.problem", lines);
}

function describeOutput(job, name, number) {
  const href = `api/jobs/${job.id}/outputs/${number}`;
  return make("p", make("a", { href, download: "" }, word("download", name)));
}
