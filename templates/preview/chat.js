// From a selection to a proposed change, shown in place, that is approved or rejected.
import { action, api, button, byId, diffNodes, make, notify } from "./common.js";
import { blockAt, chosenRange, goTo, paper, place, pointAt, shown, view } from "./paper.js";
import { showPanel } from "./tabs.js";
import { word } from "./words.js";

const offer = byId("add-to-chat");
// The server's selection, the range that it came from, and the revision that the range is in.
let chosen = null;
let pending = null;

const addToChat = action(async () => {
  const range = chosenRange();
  if (!range) return;
  const [start, end] = [pointAt(range.startContainer, range.startOffset), pointAt(range.endContainer, range.endOffset)];
  if (pending) return notify(word("decideFirst"), true);
  const { revision } = shown;
  chosen = { ...(await api("POST", "selections", { revision, start, end })), range, revision };
  paper.getSelection().removeAllRanges();
  highlight();
  byId("chat-place").textContent = `${chosen.passage.file}:${chosen.line}`;
  byId("by-hand").elements.text.value = chosen.text;
  byId("related").replaceChildren(...chosen.related.map(({ block, text }) =>
    make("li", {}, button(".item", text, () => goTo(blockAt(block))))));
  notify(chosen.remark);
  showPanel("chat");
  byId(shown.has_model ? "by-model" : "by-hand").querySelector("textarea").focus();
});

function highlight() {
  const isInPlace = chosen?.revision === shown.revision;
  view.CSS.highlights?.set("chosen", new view.Highlight(...(isInPlace ? [chosen.range] : [])));
  paper.querySelectorAll(".is-related").forEach((block) => block.classList.remove("is-related"));
  for (const { block } of isInPlace ? chosen.related : []) blockAt(block)?.classList.add("is-related");
}

async function propose(request, label) {
  await pending?.reject();
  const { id, diff } = await api("POST", "edits", { passage: chosen.passage, ...request });
  if (diff.every(({ mark }) => mark === "same")) return notify(word("unchanged"));
  const turn = make("div.turn", {}, make("p.faint", {}, label), make("p.diff", {}, diffNodes(diff)));
  const inPlace = chosen.revision === shown.revision ? cover(chosen.range, diff) : null;
  const settle = (outcome) => {
    pending = null;
    inPlace?.uncover();
    turn.querySelector(".decision").replaceWith(make("p.faint", {}, outcome));
    byId("chat").dispatchEvent(new Event("refresh"));
  };
  const approve = async () => {
    const outcome = await api("POST", `edits/${id}/approve`).then(({ version }) => word("approved", version), (error) => {
      notify(error.message, true);
      return error.message;
    });
    chosen = null;
    settle(outcome);
    byId("tab-chat").focus();
  };
  const reject = async () => {
    settle(word("rejected"));
    byId(request.text === undefined ? "by-model" : "by-hand").querySelector("textarea").focus();
    await api("DELETE", `edits/${id}`).catch(() => {});
  };
  const decision = () => make("span.decision", {}, button(".primary", word("approve"), approve), button("", word("reject"), reject));
  pending = { reject };
  byId("chat-log").append(turn);
  turn.append(decision());
  inPlace?.element.append(decision());
  inPlace?.element.scrollIntoView({ block: "nearest" });
  turn.querySelector(".primary").focus();
}

const unwrapped = ({ mark, text }) => ({ mark, text: text.replace(/(?<!\n)\n(?!\n)/g, " ") });

// Shows copies of the paragraphs, with the diff, in place of them. So the range stays valid.
function cover(range, diff) {
  const [first, last] = [range.startContainer, range.endContainer].map((node) =>
    (node.closest ? node : node.parentElement).closest("[data-block]"));
  const [before, after] = [paper.createRange(), paper.createRange()];
  before.selectNodeContents(first);
  before.setEnd(range.startContainer, range.startOffset);
  after.selectNodeContents(last);
  after.setStart(range.endContainer, range.endOffset);
  const element = first.cloneNode(false);
  element.removeAttribute("data-block");
  element.append(before.cloneContents(), make("span.proposed", {}, diffNodes(diff.map(unwrapped))), after.cloneContents());
  const covered = [...paper.querySelectorAll("[data-block]")].filter((block) =>
    block === first || block === last || (range.intersectsNode(block) && !block.contains(first)));
  first.before(element);
  covered.forEach((block) => (block.hidden = true));
  const uncover = () => {
    element.remove();
    covered.forEach((block) => (block.hidden = false));
  };
  return { element, uncover };
}

byId("chat").addEventListener("refresh", () => {
  byId("chat-help").hidden = Boolean(chosen);
  byId("chat-selection").hidden = !chosen;
  byId("by-model").hidden = !shown.has_model;
  byId("no-model").hidden = shown.has_model;
  byId("related-title").hidden = byId("related").hidden = chosen?.revision !== shown.revision || !chosen?.related.length;
  highlight();
});
byId("by-hand").onsubmit = action(({ target }) => propose({ text: target.elements.text.value }, word("ownChange")));
byId("by-model").onsubmit = action(async ({ target }) => {
  const instruction = target.elements.instruction.value;
  await propose({ instruction }, instruction);
  target.reset();
});
byId("by-model").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.target.matches("button")) return;
  event.preventDefault();
  event.currentTarget.requestSubmit(event.currentTarget.querySelector("button"));
};

function offerChat() {
  const range = !paper.getSelection().isCollapsed && chosenRange();
  offer.hidden = !range;
  if (range) place(offer, [...range.getClientRects()].at(-1) ?? range.getBoundingClientRect());
}

offer.onclick = addToChat;
paper.addEventListener("selectionchange", offerChat);
view.addEventListener("scroll", offerChat);
paper.addEventListener("keydown", (event) => {
  if (event.key.toLowerCase() !== "e" || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  addToChat();
});
