// The side panels, of which one is shown.
import { byId } from "./elements.js";
import { notifyFailure } from "./notice.js";

const tabs = [...document.querySelectorAll("[role=tab]")];
const refreshers = new Map();
let current;

const nameOf = (tab) => tab.getAttribute("aria-controls");

// `refresh` is called when the panel is shown, and with each revision while it is.
export function onRefresh(name, refresh) {
  refreshers.set(name, refresh);
}

export function showPanel(name) {
  current = tabs.find((tab) => nameOf(tab) === name);
  for (const tab of tabs) {
    tab.ariaSelected = tab === current;
    tab.tabIndex = tab === current ? 0 : -1;
    byId(nameOf(tab)).hidden = tab !== current;
  }
  refreshPanel();
}

export async function refreshPanel() {
  try {
    await refreshers.get(nameOf(current))?.();
  } catch (error) {
    notifyFailure(error);
  }
}

export function focusTabs() {
  current.focus();
}

function moveByKey({ key }) {
  const index = tabs.indexOf(current);
  const wanted = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[key];
  if (wanted === undefined) return;
  showPanel(nameOf(tabs.at(wanted % tabs.length)));
  focusTabs();
}

for (const tab of tabs) {
  tab.id = `tab-${nameOf(tab)}`;
  byId(nameOf(tab)).setAttribute("aria-labelledby", tab.id);
  tab.onclick = () => showPanel(nameOf(tab));
  tab.onkeydown = moveByKey;
}
showPanel("faults");
