// The export panel.
import { byId } from "./elements.js";
import { JobBox, isOpen } from "./jobs.js";
import { action } from "./notice.js";
import { onRefresh } from "./tabs.js";

const building = new JobBox("build");

onRefresh("export", () => building.showNewest(isOpen));
byId("export-form").onsubmit = action(({ target, submitter }) =>
  building.start({ to: [submitter.value], draft: target.elements.draft.checked }),
);
