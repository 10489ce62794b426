// The side panels. A panel that is shown gets a "refresh" event, and another with each revision.
import { byId } from "./common.js";

const tabs = [...document.querySelectorAll("[role=tab]")];
const nameOf = (tab) => tab.getAttribute("aria-controls");
let current;

export function showPanel(name) {
  for (const tab of tabs) {
    const isChosen = nameOf(tab) === name;
    tab.ariaSelected = isChosen;
    tab.tabIndex = isChosen ? 0 : -1;
    byId(nameOf(tab)).hidden = !isChosen;
    if (isChosen) current = tab;
  }
  refreshPanel();
}

export const refreshPanel = () => byId(nameOf(current)).dispatchEvent(new Event("refresh"));
export const focusTabs = () => current.focus();

tabs.forEach((tab, index) => {
  tab.id = `tab-${nameOf(tab)}`;
  byId(nameOf(tab)).setAttribute("aria-labelledby", tab.id);
  tab.onclick = () => showPanel(nameOf(tab));
  tab.onkeydown = ({ key }) => {
    const wanted = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[key];
    if (wanted === undefined) return;
    showPanel(nameOf(tabs.at(wanted % tabs.length)));
    focusTabs();
  };
});
showPanel("faults");
