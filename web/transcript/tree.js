// The tree of a session: its branches, its outline and search. No walk recurses, as a branch can be very long.

/** Side branches nested deeper than this are indented no further. */
const MAX_INDENT = 6;
const PREVIEW_CHARS = 120;
const LANDMARKS = new Map([
  ["user", ""],
  ["compactionSummary", "Compacted: "],
  ["branchSummary", "Abandoned branch: "],
]);

/**
 * Links entries into nodes `{entry, role, index, parent, leaf}`, where `leaf` ends the newest branch through the node.
 * A parent must come earlier in the log, which rules out cycles. An entry whose parent is lost follows the one before.
 */
export function buildTree(entries) {
  const [nodes, byId, labels] = [[], new Map(), new Map()];
  for (const entry of entries) {
    const parent = entry.parentId === null ? undefined : (byId.get(entry.parentId) ?? nodes.at(-1));
    nodes.push({ entry, role: roleOf(entry), index: nodes.length, parent });
    byId.set(entry.id, nodes.at(-1));
    if (entry.type === "label" && asText(entry.targetId)) labels.set(entry.targetId, asText(entry.label));
  }
  for (const leaf of nodes.toReversed()) {
    for (let node = leaf; node && !node.leaf; node = node.parent) node.leaf = leaf;
  }
  return { nodes, labels };
}

/** The nodes from the root down to `leaf`. */
export function branchTo(leaf) {
  const branch = [];
  for (let node = leaf; node; node = node.parent) branch.push(node);
  return branch.reverse();
}

/**
 * Rows `{node, depth, forks, label, text}` for prompts, summaries, labelled entries and both ends of each branch.
 * At a fork the newest branch comes last and keeps its depth, so that many rewinds do not make a staircase.
 */
export function outline({ nodes, labels }) {
  const children = new Map([[undefined, []]]);
  const nearestShown = new Map();
  for (const node of nodes) {
    const above = nearestShown.get(node.parent);
    const shown = node.role || labels.get(node.entry.id);
    nearestShown.set(node, shown ? node : above);
    if (shown) children.set(node, []).get(above).push(node);
  }
  const [rows, pending] = [[], []];
  const descend = (parent, depth) => {
    const newestFirst = children.get(parent).sort((a, b) => b.leaf.index - a.leaf.index);
    for (const [rank, node] of newestFirst.entries()) {
      pending.push({ node, depth: depth + Math.sign(rank), forks: rank > 0, hasSiblings: newestFirst.length > 1 });
    }
  };
  descend(undefined, 0);
  while (pending.length) {
    const { node, depth, forks, hasSiblings } = pending.pop();
    const label = labels.get(node.entry.id);
    if (hasSiblings || label || LANDMARKS.has(node.role) || !children.get(node).length) {
      const text = (LANDMARKS.get(node.role) ?? "") + textOf(node.entry).slice(0, PREVIEW_CHARS);
      rows.push({ node, depth, forks, label, text: text || "(no text)" });
    }
    descend(node, depth);
  }
  return rows;
}

/** A pattern that finds `query` as typed, in any letter case. */
export const literalPattern = (query) => new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi");

/** Rows for the entries of every branch whose text or label holds `pattern`, each with an excerpt. */
export function search({ nodes, labels }, pattern) {
  return nodes.flatMap((node) => {
    node.text ??= node.role && textOf(node.entry);
    const label = labels.get(node.entry.id);
    const at = node.text.search(pattern);
    if (at < 0 && !label?.match(pattern)) return [];
    const start = Math.max(0, at - 20);
    return { node, label, text: (start ? "…" : "") + node.text.slice(start, start + PREVIEW_CHARS) };
  });
}

/** A row of `outline` or `search` as a button. */
export function renderRow({ node, depth = 0, forks, label, text }, onPick) {
  const button = el("button", `row ${node.role}`, label && el("span", "label", label), text);
  if (forks) button.classList.add("forks");
  if (depth) button.style.setProperty("--depth", Math.min(depth, MAX_INDENT));
  button.addEventListener("click", () => onPick(node));
  return button;
}
