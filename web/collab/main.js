// Start-up of the guest's page: frames change what is known, and the next paint shows it.

/** Within this distance of the end, the page follows new output. */
const FOLLOW_PIXELS = 80;

const part = (id) => document.getElementById(id);
const known = { connection: "Connecting", access: "", state: { queued: [] }, reply: [], dialogs: [], notice: "" };
let drawPending = false;

function showText(id, text) {
  if (part(id).textContent !== (text ?? "")) part(id).textContent = text;
  part(id).hidden = !text;
}

function drawReply() {
  for (const block of known.reply) {
    block.node ??= el("div", block.thinking ? "entry muted" : "entry", markdown(block.text));
  }
  part("reply").replaceChildren(...known.reply.map((block) => block.node));
}

function draw() {
  drawPending = false;
  const { connection, access, state, dialogs, notice } = known;
  const scroller = part("scroller");
  const follows = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < FOLLOW_PIXELS;
  const activity = connection || (dialogs.length ? "Waiting for you" : state.busy ? "Working" : "Ready");
  document.title = `${dialogs.length ? "● " : ""}${state.title ?? "omp"}`;
  showText("title", state.title ?? "Shared session");
  showText("model", state.model);
  showText("status", activity);
  showText("failure", state.error);
  showText("notice", notice);
  part("status").dataset.activity = activity;
  part("access").hidden = access !== "view";
  part("composer").hidden = access !== "full";
  part("interrupt").hidden = !state.busy;
  part("earlier").hidden = !hasEarlier();
  part("queued").replaceChildren(...state.queued.map((prompt) => el("p", "", `Queued: ${prompt}`)));
  drawConversation(part("transcript"), state.busy);
  drawReply();
  drawDialogs(part("dialogs"), dialogs, send);
  if (follows) scroller.scrollTop = scroller.scrollHeight;
}

function update(change) {
  Object.assign(known, change);
  if (!drawPending) requestAnimationFrame(draw);
  drawPending = true;
}

function extendReply({ thinking, text }) {
  const before = known.reply.at(-1)?.thinking === thinking ? known.reply.pop().text : "";
  known.reply.push({ thinking, text: before + text });
}

/** Each returns what changes in `known`, if anything. */
const HANDLERS = new Map([
  ["hello", ({ access }) => ({ access, connection: "", reply: [], notice: "" })],
  ["reset", ({ count }) => resetConversation(count)],
  ["message", ({ message }) => addMessage(message)],
  ["delta", extendReply],
  ["settled", () => ({ reply: [], notice: "" })],
  ["state", ({ state }) => ({ state })],
  ["dialogs", ({ dialogs }) => ({ dialogs })],
  ["notice", ({ text }) => ({ notice: text })],
  ["lost", () => ({ connection: "Reconnecting" })],
  ["end", ({ reason }) => ({ connection: "Ended", access: "", dialogs: [], notice: reason })],
]);

/** Returns whether the host took the action. */
async function send(action) {
  try {
    update({ notice: "" });
    await act(action);
    return true;
  } catch (error) {
    update({ notice: error.message });
    return false;
  }
}

async function sendDraft() {
  const [draft, text] = [part("draft"), part("draft").value];
  if (!text.trim()) return;
  draft.value = "";
  part("scroller").scrollTop = part("scroller").scrollHeight;
  if (!(await send({ type: "prompt", text }))) draft.value = [text, draft.value].filter(Boolean).join("\n");
}

part("send").addEventListener("click", sendDraft);
part("interrupt").addEventListener("click", () => send({ type: "interrupt" }));
part("earlier").addEventListener("click", () => update(showEarlier()));
part("draft").addEventListener("keydown", (event) => {
  // A phone's keyboard has no Shift+Enter, so there Enter makes a new line.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
  event.preventDefault();
  sendDraft();
});
// A new link to the same session differs only in its fragment, for which a browser loads nothing.
addEventListener("hashchange", () => location.reload());
watch((frame) => update(HANDLERS.get(frame.type)?.(frame)));
