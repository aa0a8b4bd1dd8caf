// Makes a live part of the page read like a fresh copy, and keeps every node that is still wanted:
// with it stay the focus, what is being typed, and which form is open.

import { hasDraft } from "./drafts.js";
import { isUnderPointer } from "./pointer.js";

const OURS = ["open", "data-busy"];

export function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("[data-local], select:focus")) return;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !OURS.includes(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

function keyOf(node) {
  // A form's `id` may be shadowed by a field, and hidden fields come and go among the others.
  return [node.nodeName, node.getAttribute?.("id"), node.getAttribute?.("name")].join();
}

function morphChildren(old, fresh) {
  const spare = Map.groupBy(old.childNodes, keyOf);
  const pairs = [...fresh.childNodes].map((node) => [spare.get(keyOf(node))?.shift(), node]);
  const unwanted = [...spare.values()].flat();
  const isList = old.hasAttribute("data-hold");
  const isHeld = isList && (isUnderPointer(old) || unwanted.some(hasDraft));
  for (const node of unwanted) {
    if (isHeld && node.id) retire(node);
    else if (!hasDraft(node)) node.remove();
  }
  for (const [kept, node] of pairs) if (kept) morph(kept, node);
  if (isHeld) old.append(...pairs.filter(([kept]) => !kept).map(([, node]) => node));
  else arrange(old, pairs);
}

// A row that has left a held list keeps its place, but takes no click unless it is being typed in.
function retire(node) {
  node.toggleAttribute("data-gone", true);
  for (const control of node.querySelectorAll(".actions")) control.inert = !hasDraft(node);
}

function arrange(parent, pairs) {
  // Moving a node takes its focus away, so the others are placed around the one that has it.
  const anchor = pairs.findIndex(([kept]) => kept?.contains(document.activeElement));
  let previous = null;
  pairs.forEach(([kept, node], place) => {
    const wanted = kept ?? node;
    const next = previous ? previous.nextSibling : parent.firstChild;
    if (wanted !== next && place !== anchor) parent.insertBefore(wanted, next);
    previous = wanted;
  });
}
