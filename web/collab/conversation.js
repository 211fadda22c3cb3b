// The transcript as it grows. Only what has changed is built again, so open cards and selections stay.

/** A long conversation opens on this many of its last messages. */
const WINDOW_MESSAGES = 200;

/** Rows `{entry, source, node, look}`, where `look` tells whether `node` is up to date. */
const messageRows = [];
/** The place of the next message to arrive: after a reset, the conversation comes again from its start. */
let nextRow = 0;
let firstShownRow = 0;

function cutBack(length) {
  for (const row of messageRows.splice(length)) row.node.remove();
}

export function resetConversation(count) {
  cutBack(count);
  nextRow = 0;
  const lastWindow = Math.max(0, count - WINDOW_MESSAGES);
  firstShownRow = messageRows.length ? Math.min(firstShownRow, lastWindow) : lastWindow;
}

export function addMessage(message) {
  const source = JSON.stringify(message);
  if (messageRows[nextRow]?.source !== source) {
    cutBack(nextRow);
    const timestamp = message.timestamp ? new Date(message.timestamp).toJSON() : "";
    messageRows.push({ entry: { type: "message", message, timestamp }, source, node: el("div") });
  }
  nextRow++;
}

export const hasEarlier = () => firstShownRow > 0;

export function showEarlier() {
  firstShownRow = Math.max(0, firstShownRow - WINDOW_MESSAGES);
}

export function drawConversation(container, busy) {
  const rows = messageRows.slice(firstShownRow);
  const pairs = pairTools(rows.map((row) => row.entry));
  const lastReply = rows.findLast((row) => row.entry.message.role === "assistant");
  let following = null;
  for (const row of rows.toReversed()) {
    const { message } = row.entry;
    const calls = (message.content ?? []).filter((block) => block.type === "toolCall");
    const unanswered = calls.filter((call) => !pairs.has(call)).length;
    const running = busy && row === lastReply && unanswered > 0;
    const look = [unanswered, running, pairs.has(message)].join();
    if (row.look !== look) {
      const cards = () => [...row.node.querySelectorAll(".entry > details")];
      const wasOpen = cards().map((card) => card.open);
      const context = { pairs, labels: new Map(), anchors: new Map(), author: "User", running };
      row.node.replaceChildren(renderEntry(row.entry, context) ?? "");
      for (const [at, card] of cards().entries()) if (wasOpen[at]) unfold(card);
      row.look = look;
    }
    if (!row.node.isConnected) container.insertBefore(row.node, following);
    following = row.node;
  }
}
