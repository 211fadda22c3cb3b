// Entries of a session log as DOM nodes. Nothing here knows the page around them.
// Logs come from other programs too, so any field may be missing or of another type.

/** Diffs up to this many rows start unfolded. */
const MAX_OPEN_DIFF_ROWS = 40;
/** The arguments that say most about a tool call, best first. */
const SUBJECT_ARGUMENTS = ["command", "pattern", "query", "path", "file_path", "url", "code", "description"];
const TERMINAL_STYLE = new RegExp(`${"\x1b"}\\[[0-9;?]*[A-Za-z]`, "g");

export const asText = (value) => (typeof value === "string" ? value : "");
const asList = (value) => (Array.isArray(value) ? value.filter(Boolean) : []);
const asBlocks = (content) => (typeof content === "string" ? [{ type: "text", text: content }] : asList(content));
const isCall = (block) => block.type === "toolCall" || block.type === "tool_use";
const isResult = (block) => block.type === "tool_result" || block.role === "toolResult";
const argumentsOf = (call) => call.arguments ?? call.input ?? {};
const languageOf = (path) => /\.(\w+)(?::[^./]*)?$/.exec(asText(path))?.[1] ?? "";
const outputBlock = (text, language) => codeBlock(asText(text).replace(TERMINAL_STYLE, "").trimEnd(), language);

export const compactNumber = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;
const dateFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function formatDate(timestamp) {
  const time = Date.parse(asText(timestamp));
  return Number.isNaN(time) ? "" : dateFormat.format(time);
}

/** What an entry holds, as a message. Entries that change a setting become the role `notice`. */
function messageOf(entry) {
  const notice = (content) => ({ role: "notice", content });
  switch (entry.type) {
    case "message":
      return entry.message ?? {};
    case "custom_message":
      return { ...entry, role: "custom" };
    case "compaction":
      return { ...entry, role: "compactionSummary" };
    case "branch_summary":
      return { ...entry, role: "branchSummary" };
    case "model_change":
      return notice(`Model: ${asText(entry.model)}`);
    case "thinking_level_change":
      return notice(`Thinking: ${asText(entry.thinkingLevel) || "off"}`);
    case "mode_change":
      return notice(`Mode: ${asText(entry.mode)}`);
    case "reset_boundary":
      return notice("Context cleared");
    default:
      return {};
  }
}

const blocksOf = (message) => (isResult(message) ? [message] : asBlocks(message.content));

/** The role in which an entry is shown, or "" for bookkeeping and for notes that only the model sees. */
export function roleOf(entry) {
  const message = messageOf(entry);
  if (message.role === "user" && blocksOf(message).length && blocksOf(message).every(isResult)) return "toolResult";
  const role = message.role === "hookMessage" ? "custom" : message.role;
  return VIEWS.has(role) && (role !== "custom" || message.display) ? role : "";
}

function stringsIn(value) {
  return value && typeof value === "object" ? Object.values(value).flatMap(stringsIn) : [asText(value)];
}

function wordsOf(part) {
  const own = [part.text, part.thinking, part.summary, part.path, part.command, part.code, part.output];
  const call = isCall(part) ? [part.name, ...stringsIn(argumentsOf(part))] : [];
  const inner = [...asBlocks(part.content), ...asList(part.files)].flatMap(wordsOf);
  return [...own, ...call, ...inner, part.errorMessage, part.details?.diff];
}

/** All the text that an entry shows, folded parts included. */
export const textOf = (entry) => wordsOf(messageOf(entry)).filter(asText).join("\n");

/** Maps each tool call of a branch to `{result, entry}`, and each result so claimed to its call. */
export function pairTools(branch) {
  const [pairs, waiting] = [new Map(), new Map()];
  for (const entry of branch) {
    for (const block of blocksOf(messageOf(entry))) {
      if (isCall(block)) waiting.set(block.id, block);
      const call = isResult(block) && waiting.get(block.toolCallId ?? block.tool_use_id);
      if (!call) continue;
      // Some providers use the same ids in every turn.
      waiting.delete(call.id);
      pairs.set(call, { result: block, entry }).set(block, call);
    }
  }
  return pairs;
}

/** A card whose body is built when it is first opened. */
function card(className, name, subject, status, body) {
  const brief = el("span", "subject", asText(subject).slice(0, 300));
  const node = el("details", `card ${className}`, el("summary", "", el("b", "", name), brief, status));
  node.addEventListener("toggle", () => node.append(el("div", "body", body())), { once: true });
  return node;
}

/** Opens a card and builds its body now; a browser would send the event later. */
export function unfold(node) {
  node.open = true;
  node.dispatchEvent(new Event("toggle"));
}

function image(block) {
  const type = asText(block.mimeType ?? block.source?.media_type);
  const data = asText(block.data ?? block.source?.data);
  const showable = /^image\/[\w+.-]+$/.test(type) && /^[\w+/]/.test(data) && !data.startsWith("blob:");
  if (!showable) return el("p", "muted", "Image not available");
  return Object.assign(el("img"), { src: `data:${type};base64,${data}`, alt: "Attached image" });
}

function argumentList(args, language) {
  const rows = Object.entries(typeof args === "object" ? args : { input: args }).map(([name, value]) => {
    const code = name === "command" ? "bash" : name === "content" ? language : "";
    const shown =
      typeof value === "string" ? codeBlock(value, code) : codeBlock(JSON.stringify(value, null, 2), "json");
    return [el("dt", "", name), el("dd", "", shown)];
  });
  return rows.length > 0 && el("dl", "arguments", rows);
}

function toolCard(call, result, running) {
  const args = argumentsOf(call);
  const language = languageOf(args.path ?? args.file_path);
  const failed = result?.isError || result?.is_error;
  const diff = asText(result?.details?.diff) ? parseDiff(result.details.diff) : null;
  const count = (kind, sign) => el("span", kind, sign + diff.filter((row) => row.kind === kind).length);
  const outcome = failed ? "failed" : !result && (running ? "running" : "no result");
  const status = el("span", "status", outcome || (diff && [count("added", "+"), " ", count("removed", "−")]));
  const subject = [...SUBJECT_ARGUMENTS.map((name) => args[name]), ...Object.values(args)].find(asText);
  const output = (block) =>
    block.type === "image" ? image(block) : outputBlock(block.text, call.name === "read" ? language : "");
  const exchange = () => [argumentList(args, language), ...asBlocks(result?.content).map(output)];
  const body = diff ? () => [diffBlock(diff), card("plain", "Call and result", "", "", exchange)] : exchange;
  const node = card(failed ? "tool failed" : "tool", asText(call.name) || "tool", subject, status, body);
  if (diff && diff.length <= MAX_OPEN_DIFF_ROWS) unfold(node);
  return node;
}

function renderBlock(block, { pairs, anchors, running }) {
  if (isResult(block)) return !pairs.has(block) && toolCard({ name: block.toolName }, block);
  if (isCall(block)) {
    const answer = pairs.get(block);
    const node = toolCard(block, answer?.result, running);
    if (answer) anchors.set(answer.entry, [...(anchors.get(answer.entry) ?? []), node]);
    return node;
  }
  if (block.type === "image") return image(block);
  if (asText(block.thinking)) return card("plain", "Thinking", block.thinking, "", () => markdown(block.thinking));
  return asText(block.text).trim() && markdown(block.text);
}

const renderContent = (message, context) => blocksOf(message).map((block) => renderBlock(block, context));
const summaryCard = (name, summary, status) => card("summary", name, summary, status, () => markdown(asText(summary)));

function renderReply(message, context) {
  const ending = new Map([
    ["error", "The request failed"],
    ["aborted", "Interrupted"],
    ["length", "Cut off at the output limit"],
  ]).get(message.stopReason);
  return [...renderContent(message, context), ending && el("p", "ending", asText(message.errorMessage) || ending)];
}

function renderExecution(run) {
  const [source, language] = run.role === "bashExecution" ? [run.command, "bash"] : [run.code, "python"];
  const outcome = run.cancelled
    ? "cancelled"
    : Number.isInteger(run.exitCode) && run.exitCode && `exit ${run.exitCode}`;
  const body = () => [codeBlock(asText(source), language), outputBlock(run.output)];
  return [card(outcome ? "tool failed" : "tool", "You ran", source, el("span", "status", outcome), body)];
}

function renderMention(file) {
  const body = () => (file.image ? image(file.image) : codeBlock(asText(file.content), languageOf(file.path)));
  return card("tool", "Attached", file.path, "", body);
}

function renderCompaction({ summary, tokensBefore }) {
  const size = Number.isFinite(tokensBefore) && el("span", "status", `from ${compactNumber(tokensBefore)} tokens`);
  return [summaryCard("Compacted", summary, size)];
}

const renderAside = (message, context) => [
  card("summary", asText(message.customType) || "Instructions", "", "", () => renderContent(message, context)),
];

const VIEWS = new Map([
  ["user", renderContent],
  ["assistant", renderReply],
  ["toolResult", renderContent],
  ["developer", renderAside],
  ["custom", renderAside],
  ["bashExecution", renderExecution],
  ["pythonExecution", renderExecution],
  ["fileMention", (message) => asList(message.files).map(renderMention)],
  ["compactionSummary", renderCompaction],
  ["branchSummary", (message) => [summaryCard("Abandoned branch", message.summary)]],
  ["notice", (message) => [el("p", "muted", asText(message.content))]],
]);

/**
 * The element for an entry, or null when it has nothing of its own to show.
 * `context` holds `pairs` (from `pairTools`), `labels` (entry id to text) and `anchors`, a map that receives the
 * elements showing each entry: a tool result appears in the card of its call. A live page may add `author`, the
 * name over prompts, and `running`, which says that calls without a result are still at work.
 */
export function renderEntry(entry, context) {
  const role = roleOf(entry);
  const parts = role ? VIEWS.get(role)(messageOf(entry), context).filter(Boolean) : [];
  const label = context.labels.get(entry.id);
  if (!parts.length && !label) return null;
  const byline = role === "user" && [el("b", "", context.author ?? "You"), el("time", "", formatDate(entry.timestamp))];
  const heading = (byline || label) && el("header", "", byline, label && el("span", "label", label));
  const node = el("article", `entry ${role}`, heading, parts);
  context.anchors.set(entry, [...(context.anchors.get(entry) ?? []), node]);
  return node;
}
