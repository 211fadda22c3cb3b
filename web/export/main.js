// Start-up of the exported page: reads the embedded log, then wires the transcript, the tree and search together.

/** A long branch is built in chunks of this many entries, each as it nears the screen. */
const CHUNK_ENTRIES = 50;
/** Up to this many chunks are built at once, so that the browser's own find sees all of an ordinary session. */
const EAGER_CHUNKS = 6;
const MAX_LISTED_MATCHES = 200;
const MAX_MARKS = 1000;

const part = (id) => document.getElementById(id);
const session = JSON.parse(part("session").textContent);
const tree = buildTree(session.entries.filter(Boolean));
const treeRows = outline(tree).map((row) => [row.node, renderRow(row, reveal)]);
/** The branch on show: its nodes, its chunks and the context that renders its entries. */
let view;
let searched;

function showFacts() {
  const replies = tree.nodes.filter((node) => node.role === "assistant").map((node) => node.entry.message);
  const sum = (pick) =>
    replies
      .map(({ usage }) => usage && pick(usage))
      .filter(Number.isFinite)
      .reduce((a, b) => a + b, 0);
  const cached = sum((usage) => usage.cacheRead);
  const input = sum((usage) => usage.input) + sum((usage) => usage.cacheWrite) + cached;
  const output = sum((usage) => usage.output);
  const cost = sum((usage) => usage.cost?.total);
  const answered = replies.map((reply) => asText(reply.model)).filter(Boolean);
  const chosen = tree.nodes.map(({ entry }) => entry.type === "model_change" && entry.model).filter(asText);
  const cacheShare = cached ? ` (${Math.round((100 * cached) / input)}% cached)` : "";
  const facts = Object.entries({
    Project: asText(session.header?.cwd),
    Date: formatDate(session.header?.timestamp),
    Models: [...new Set(answered.length ? answered : chosen)].join(", "),
    Tokens: input + output > 0 && `${compactNumber(input)} in${cacheShare}, ${compactNumber(output)} out`,
    Cost: cost > 0 && `$${cost.toFixed(cost < 0.1 ? 4 : 2)}`,
  }).filter(([, value]) => value);
  part("facts").append(...facts.map(([name, value]) => el("div", "", el("dt", "", name), el("dd", "", value))));
  document.title = part("title").textContent = asText(session.title) || "Untitled session";
}

const nearScreen = new IntersectionObserver(
  (changes) => {
    for (const { isIntersecting, target } of changes) if (isIntersecting) buildChunk(view.chunks.indexOf(target));
  },
  { rootMargin: "1500px" },
);

function buildChunk(number) {
  const chunk = view.chunks[number];
  if (!chunk?.classList.contains("unbuilt")) return;
  chunk.classList.remove("unbuilt");
  const nodes = view.branch.slice(number * CHUNK_ENTRIES, (number + 1) * CHUNK_ENTRIES);
  chunk.append(...nodes.map((node) => renderEntry(node.entry, view.context)).filter(Boolean));
}

function buildAllChunks() {
  for (const number of view.chunks.keys()) buildChunk(number);
}

function showBranch(leaf) {
  const branch = branchTo(leaf);
  const context = { pairs: pairTools(branch.map((node) => node.entry)), labels: tree.labels, anchors: new Map() };
  const chunks = Array.from({ length: Math.ceil(branch.length / CHUNK_ENTRIES) }, () => el("div", "unbuilt"));
  view = { branch, chunks, context };
  nearScreen.disconnect();
  part("transcript").replaceChildren(el("div", "", chunks.length ? chunks : el("p", "muted", "No messages yet.")));
  if (chunks.length <= EAGER_CHUNKS) buildAllChunks();
  else for (const chunk of chunks) nearScreen.observe(chunk);
  buildChunk(0);
  const onBranch = new Set(branch);
  for (const [node, row] of treeRows) row.classList.toggle("elsewhere", !onBranch.has(node));
}

/** Marks what was searched for inside `roots`, and returns the ranges. */
function markMatches(roots) {
  const ranges = [];
  for (const root of searched ? roots : []) {
    const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      for (const { 0: found, index } of texts.currentNode.data.matchAll(searched)) {
        if (ranges.length === MAX_MARKS) break;
        const range = new Range();
        range.setStart(texts.currentNode, index);
        range.setEnd(texts.currentNode, index + found.length);
        ranges.push(range);
      }
    }
  }
  CSS.highlights?.set("match", new Highlight(...ranges));
  return ranges;
}

function unfoldAll(node) {
  if (node.matches("details")) unfold(node);
  for (const inner of node.querySelectorAll("details:not([open])")) unfoldAll(inner);
}

/** Scrolls to a node, on its newest branch unless the one on show has it. */
function reveal(node) {
  if (!view.branch.includes(node)) showBranch(node.leaf);
  const number = Math.floor(view.branch.indexOf(node) / CHUNK_ENTRIES);
  // The neighbours too: they may hold a result's call, and building them later would move the entry.
  for (const near of [number - 1, number, number + 1]) buildChunk(near);
  const shown = view.context.anchors.get(node.entry) ?? [];
  if (searched) shown.forEach(unfoldAll);
  showPanel(false);
  for (const element of document.querySelectorAll(".picked")) element.classList.remove("picked");
  shown[0]?.classList.add("picked");
  (shown[0] ?? view.chunks[number]).scrollIntoView();
  const match = markMatches([...shown, part("matches")])[0];
  if (match && !part("matches").contains(match.startContainer)) {
    scrollBy(0, Math.max(0, match.getBoundingClientRect().top - innerHeight / 2));
  }
}

/** On a narrow screen the tree and the search results cover the transcript. */
function showPanel(open) {
  part("menu").setAttribute("aria-expanded", open);
}

function showMatches() {
  const query = part("search").value.trim();
  searched = query && literalPattern(query);
  const rows = searched ? search(tree, searched) : [];
  const listed = rows.slice(0, MAX_LISTED_MATCHES).map((row) => renderRow(row, reveal));
  const count = `${rows.length} ${rows.length === 1 ? "match" : "matches"}`;
  const note = el("p", "muted", count, rows.length > listed.length && `, the first ${listed.length} shown`);
  part("matches").replaceChildren(note, ...listed);
  part("matches").hidden = !searched;
  part("tree").hidden = Boolean(searched);
  markMatches(listed);
  showPanel(Boolean(searched));
}

showFacts();
showBranch(tree.nodes.at(-1));
for (const [, row] of treeRows) part("tree").append(row);

part("search").addEventListener("input", showMatches);
part("menu").addEventListener("click", () => showPanel(part("menu").getAttribute("aria-expanded") === "false"));
part("theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
});
addEventListener("beforeprint", buildAllChunks);
addEventListener("keydown", (event) => {
  if (event.target === part("search")) {
    if (event.key === "Enter") part("matches").querySelector("button")?.click();
  } else if (event.key === "/") {
    event.preventDefault();
    part("search").focus();
  }
});
