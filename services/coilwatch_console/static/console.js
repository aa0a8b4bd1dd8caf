// Keeps the page current, and sends its forms. The server draws everything.

const REFRESH_MS = 3000;
const PATIENCE_MS = 10000;
const DONE_SHOWN_MS = 5000;

const operator = document.getElementById("operator");
const answer = document.getElementById("answer");
let newestRefresh = 0;
let hiding;

// Make `old` read like `fresh`, but keep every node that is still wanted: with it stay the focus,
// what is being typed, and which form is open.
function morph(old, fresh) {
  if (old.isEqualNode(fresh) || (old.nodeName === "SELECT" && old === document.activeElement)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open" && name !== "disabled") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

function morphChildren(old, fresh) {
  const keyOf = (node) => `${node.nodeName}#${node.id ?? ""}`;
  const spare = Map.groupBy(old.childNodes, keyOf);
  const pairs = [...fresh.childNodes].map((node) => [spare.get(keyOf(node))?.shift(), node]);
  for (const unwanted of spare.values()) unwanted.forEach((node) => node.remove());
  // Moving a node takes its focus away, so the others are placed around the one that has it.
  const anchor = pairs.findIndex(([kept]) => kept?.contains(document.activeElement));
  let previous = null;
  pairs.forEach(([kept, node], place) => {
    if (kept) morph(kept, node);
    const wanted = kept ?? node;
    const next = previous ? previous.nextSibling : old.firstChild;
    if (wanted !== next && place !== anchor) old.insertBefore(wanted, next);
    previous = wanted;
  });
}

async function refresh() {
  const number = ++newestRefresh;
  let page;
  try {
    const response = await fetch(location.pathname + location.search, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (response.ok) page = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    // No answer is shown below, like a wrong one.
  }
  if (number !== newestRefresh) return;
  const isWhole = Boolean(page?.getElementById("main"));
  document.getElementById("lost").hidden = isWhole;
  document.title = isWhole ? page.title : "NOT UPDATED · Coilwatch";
  if (!isWhole) return;
  for (const part of page.querySelectorAll("[data-live]")) morph(document.getElementById(part.id), part);
}

function tell(text, isDone) {
  clearTimeout(hiding);
  Object.assign(answer, { textContent: text, className: isDone ? "" : "failed", hidden: false });
  if (isDone) hiding = setTimeout(() => (answer.hidden = true), DONE_SHOWN_MS);
}

async function send(form) {
  const body = new URLSearchParams(new FormData(form));
  if (operator) body.set("by", operator.value);
  const button = form.querySelector("button");
  button.disabled = true;
  try {
    const response = await fetch(form.getAttribute("action"), { method: "POST", body });
    tell(await response.text(), response.status === 200);
    if (response.headers.has("Location")) return location.assign(response.headers.get("Location"));
    if (response.ok) {
      form.reset();
      form.closest("details")?.removeAttribute("open");
    }
  } catch {
    tell("The console did not answer. Look in the history before you try again.", false);
  }
  await refresh();
  button.disabled = false;
}

document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  event.preventDefault();
  if (!operator || operator.reportValidity()) send(event.target);
});
answer.addEventListener("click", () => (answer.hidden = true));
if (operator) {
  operator.value = sessionStorage.operator ?? "";
  operator.addEventListener("input", () => (sessionStorage.operator = operator.value));
}

while (true) {
  await new Promise((resume) => setTimeout(resume, REFRESH_MS));
  await refresh();
}
