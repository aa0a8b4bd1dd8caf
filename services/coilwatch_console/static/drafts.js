// What is typed into an action's form lasts through a reload, a visit elsewhere, or a new sign-in.

const FIELDS = "form[action=act] input:is([name=note], [name=finding])";
const PREFIX = "draft ";

function keyOf(field) {
  return `${PREFIX}${field.form.getAttribute("id")} ${field.name}`;
}

export function hasDraft(node) {
  return [...(node.querySelectorAll?.(FIELDS) ?? [])].some((field) => field.value);
}

export function forgetDraft(form) {
  for (const field of form.querySelectorAll(FIELDS)) sessionStorage.removeItem(keyOf(field));
}

export function forgetDrafts() {
  for (const key of Object.keys(sessionStorage)) if (key.startsWith(PREFIX)) sessionStorage.removeItem(key);
}

export function restoreDrafts() {
  for (const field of document.querySelectorAll(FIELDS)) {
    const draft = sessionStorage.getItem(keyOf(field));
    if (draft && !field.value) {
      field.value = draft;
      field.closest("details").open = true;
    }
  }
}

document.addEventListener("input", ({ target }) => {
  if (target.matches(FIELDS)) sessionStorage.setItem(keyOf(target), target.value);
});
