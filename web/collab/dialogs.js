// The agent's open questions.

const dialogNodes = new Map();

function actionButton(className, onClick, ...content) {
  const node = Object.assign(el("button", className, content), { type: "button" });
  node.addEventListener("click", onClick);
  return node;
}

function renderDialog({ id, title, body, choices, multiple, field, initial }, send) {
  const input =
    field && Object.assign(el("textarea"), { rows: 2, placeholder: field, ariaLabel: field, value: initial });
  const answer = (picked, text) => send({ type: "answer", id, answer: { picked, text } });
  const ticked = new Set();
  const pick = (index, event) => {
    if (!multiple) return answer([index], input?.value || undefined);
    if (!ticked.delete(index)) ticked.add(index);
    event.currentTarget.ariaPressed = ticked.has(index);
  };
  const options = choices.map(({ label, description }, index) =>
    actionButton("choice", (event) => pick(index, event), label, description && el("small", "muted", description)),
  );
  const submit =
    (multiple || !choices.length) && actionButton("primary", () => answer([...ticked], input?.value), "Answer");
  const actions = el(
    "div",
    "actions",
    actionButton("", () => answer([]), "Dismiss"),
    submit,
  );
  return el("section", "dialog", el("h2", "", title), body && markdown(body), options, input, actions);
}

/** Shows exactly these dialogs. One that is on show already keeps what was typed into it. */
export function drawDialogs(container, dialogs, send) {
  for (const [id, node] of dialogNodes) {
    if (dialogs.some((dialog) => dialog.id === id)) continue;
    node.remove();
    dialogNodes.delete(id);
  }
  for (const dialog of dialogs) {
    if (!dialogNodes.has(dialog.id)) dialogNodes.set(dialog.id, container.appendChild(renderDialog(dialog, send)));
  }
}
