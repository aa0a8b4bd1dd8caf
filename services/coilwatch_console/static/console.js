// Keeps the page current, and sends its forms. The server draws everything.

import { forgetDraft, forgetDrafts, restoreDrafts } from "./drafts.js";
import { morph } from "./morph.js";
import { hasJustArrived, steadily } from "./pointer.js";
import "./readout.js";

const REFRESH_MS = 3000;
const FULL_REFRESH_MS = 60_000;
const PATIENCE_MS = 10_000;
const DONE_SHOWN_MS = 5000;
const SHIFT_MS = 8 * 3600_000;

const byId = (id) => document.getElementById(id);
const operator = byId("operator");
const answer = byId("answer");
let newestRefresh = 0;
let fullAt = Date.now();
let hiding;

async function refresh() {
  const number = ++newestRefresh;
  const isAwaited = document.querySelector("[data-pending], #lost:not([hidden])");
  const isFull = Boolean(isAwaited) || Date.now() - fullAt > FULL_REFRESH_MS;
  let page, status;
  try {
    const headers = { "X-Requested-With": isFull ? "full" : "brief" };
    const response = await fetch(location.pathname + location.search, { headers, signal: AbortSignal.timeout(PATIENCE_MS) });
    status = response.status;
    page = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    // No answer is shown below, like a wrong one.
  }
  if (number !== newestRefresh) return;
  const isWhole = Boolean(page?.getElementById("vitals"));
  if (isFull) fullAt = Date.now();
  document.title = isWhole ? page.title : "NOT UPDATED · Coilwatch";
  steadily(() => {
    byId("signed-out").hidden = status !== 401;
    byId("lost").hidden = isWhole || status === 401;
    if (!isWhole) return;
    // An asset that has been removed, or has come back, is another page altogether.
    if (Boolean(byId("missing")) !== (status === 404)) return location.reload();
    for (const part of page.querySelectorAll("[data-live]")) if (byId(part.id)) morph(byId(part.id), part);
  });
}

function tell(text, isDone) {
  clearTimeout(hiding);
  Object.assign(answer, { textContent: text, className: isDone ? "" : "failed", hidden: false });
  if (isDone) hiding = setTimeout(() => (answer.hidden = true), DONE_SHOWN_MS);
}

async function send(form) {
  const body = new URLSearchParams(new FormData(form));
  if (operator) body.set("by", operator.value);
  const query = form.querySelector(".query");
  form.toggleAttribute("data-busy", true);
  try {
    const response = await fetch(form.getAttribute("action"), { method: "POST", headers: { "X-Requested-With": "form" }, body });
    const text = await response.text();
    if (query) query.hidden = response.status !== 422;
    if (response.status === 422) query.querySelector("p").textContent = text;
    else tell(text, response.status === 200);
    if (response.ok) {
      forgetDraft(form);
      form.reset();
      form.closest("details")?.removeAttribute("open");
    }
    if (response.headers.has("Location")) return location.assign(response.headers.get("Location"));
  } catch {
    tell("The console did not answer. Look in the history before you try again.", false);
  }
  await refresh();
  form.removeAttribute("data-busy");
}

// With no users, a typed name lasts one shift, so that the next does not act under it.
function keepName() {
  if (Date.now() - sessionStorage.namedAt > SHIFT_MS) operator.value = sessionStorage.operator = "";
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.getAttribute("action") === "sign-out") return forgetDrafts();
  if (form.getAttribute("method") !== "post") return;
  event.preventDefault();
  if (operator) keepName();
  if (hasJustArrived(event.submitter)) tell("The page changed under the pointer, so nothing was done. Look, and click again.", false);
  else if (!form.hasAttribute("data-busy") && (!operator || operator.reportValidity())) send(form);
});
document.addEventListener("change", ({ target }) => target.matches(".filters select") && target.form.requestSubmit());
document.addEventListener("keydown", ({ key }) => key === "Escape" && document.querySelector(".actions [open]")?.removeAttribute("open"));
answer.addEventListener("click", () => (answer.hidden = true));
if (operator) {
  operator.value = sessionStorage.operator ?? "";
  keepName();
  operator.addEventListener("input", () => Object.assign(sessionStorage, { operator: operator.value, namedAt: Date.now() }));
}
const here = location.pathname.split("/").at(-1) + location.search;
byId("signed-out").querySelector("a").search = new URLSearchParams({ next: here });
restoreDrafts();

while (true) {
  await new Promise((resume) => setTimeout(resume, REFRESH_MS));
  await refresh();
}
