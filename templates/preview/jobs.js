// A box that shows the newest job of one command, and follows it while it runs.
import { api, badge, button, byId, make, pause } from "./common.js";
import { word } from "./words.js";

export const isOpen = (job) => job?.status === "queued" || job?.status === "running";

export function jobBox(command, { resumeWith = () => ({}), onChange = () => {} } = {}) {
  const box = byId(`${command}-job`);
  let followed = null;
  let drawn = "";

  async function follow(job) {
    followed = job;
    while (followed === job) {
      draw(job);
      if (!isOpen(job)) return;
      await pause(300);
      const now = await api("GET", `jobs/${job.id}`).catch(() => job);
      if (followed === job) followed = job = now;
    }
  }

  function draw(job) {
    if (drawn === (drawn = JSON.stringify(job))) return;
    const { steps, finished, step, doing, done, total, tokens } = job.progress;
    const stateOf = (name) => (finished.includes(name) ? ".done" : name === step ? `.${job.status}` : "");
    const change = (verb, body) => async () => void follow(await api("POST", `jobs/${job.id}/${verb}`, body?.()));
    const hadFocus = box.contains(document.activeElement);
    box.replaceChildren(make("div.job", {},
      make("p.meta", {},
        badge(job.status === "failed" && job.cancelled ? "cancelled" : job.status),
        tokens > 0 && make("span", {}, word("tokens", tokens)),
        isOpen(job) && doing && make("span", {}, `${doing}: ${done}/${total}`)),
      steps.length > 1 && make("ol.steps", {}, steps.map((name) => make(`li.badge${stateOf(name)}`, {}, word(`step-${name}`)))),
      isOpen(job) && make("progress", total ? { value: done, max: total } : {}),
      job.remarks.length > 0 && make("p.log.faint", {}, job.remarks.join("\n")),
      !job.cancelled && job.error && make("p.log.error", {}, job.error),
      job.outputs.map((name, n) => make("p", {}, make("a", { href: `api/jobs/${job.id}/outputs/${n}`, download: "" }, word("download", name)))),
      isOpen(job) && !job.cancelled && button("", word("cancel"), change("cancel")),
      command === "generate" && job.status === "failed" && button(".primary", word("resume"), change("resume", resumeWith))));
    box.querySelectorAll(".log.faint").forEach((log) => (log.scrollTop = log.scrollHeight));
    if (hadFocus) box.querySelector("button, a")?.focus();
    onChange(job);
  }

  return {
    start: async (options) => void follow(await api("POST", "jobs", { command, ...options })),
    async showNewest() {
      const job = !isOpen(followed) && (await api("GET", "jobs")).findLast((each) => each.command === command);
      if (job) follow(job);
    },
  };
}
