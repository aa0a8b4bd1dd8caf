// Nothing moves under the pointer. A list keeps its order while the pointer is over it, the page
// scrolls to make up for a change above, and a control that arrives all the same ignores a click.

const PARKED_AFTER_MS = 30_000;
const SETTLES_IN_MS = 1500;

let last = null;
let arrived = null;

for (const type of ["pointermove", "pointerdown"]) {
  document.addEventListener(type, ({ clientX: x, clientY: y }) => (last = { x, y, time: Date.now() }));
}
document.documentElement.addEventListener("mouseleave", () => (last = null));

function pointed() {
  return last && document.elementFromPoint(last.x, last.y);
}

function controlPointed() {
  return pointed()?.closest("button, summary, a") ?? null;
}

// A mouse that was left lying must not keep a new alarm from the top of the list.
export function isUnderPointer(element) {
  return Boolean(last) && Date.now() - last.time < PARKED_AFTER_MS && element.contains(pointed());
}

export function steadily(change) {
  const before = controlPointed();
  const anchor = before ?? pointed()?.closest("[data-hold] > *, details form");
  const wasHeld = anchor && isUnderPointer(anchor);
  const top = anchor?.getBoundingClientRect().top;
  change();
  if (wasHeld && anchor.isConnected) scrollBy(0, anchor.getBoundingClientRect().top - top);
  const after = controlPointed();
  if (after && after !== before) arrived = { control: after, time: Date.now() };
}

export function hasJustArrived(control) {
  return arrived?.control === control && Date.now() - arrived.time < SETTLES_IN_MS;
}
