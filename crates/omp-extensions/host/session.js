// The session and its models, as extensions read them.

import { dirname } from "node:path";
import { askNow } from "./channel.js";
import { lacking } from "./isolation.js";
import { setup } from "./registry.js";

/** Stands for a key: omp signs the requests of `complete` itself, and hands no key out. */
const KEY_PLACEHOLDER = "managed-by-omp";

/** The session's small facts, as they are now. */
export const state = () => askNow("state");

export function customMessage(message) {
  const {
    customType = "extension",
    content = "",
    display,
    details,
  } = typeof message === "string" ? { content: message } : (message ?? {});
  return { role: "custom", customType, content, display: Boolean(display), details, timestamp: Date.now() };
}

/** The entries as last read. omp sends them again only once they have changed. */
let log = { version: "", leaf: null, entries: [], byId: new Map() };

function freshLog() {
  const news = askNow("entries", { seen: log.version });
  if (news) log = { ...news, byId: new Map(news.entries.map((entry) => [entry.id, entry])) };
  return log;
}

function labels() {
  const entries = freshLog().entries.filter(({ type }) => type === "label");
  return new Map(entries.map(({ targetId, label }) => [targetId, label]));
}

export const sessionManager = {
  getCwd: () => setup.cwd,
  getSessionId: () => state().id,
  getSessionFile: () => state().file ?? undefined,
  getSessionDir: () => dirname(state().file ?? ""),
  getSessionName: () => state().title ?? undefined,
  getArtifactsDir: () => state().file?.replace(/\.jsonl$/, "") ?? null,
  getHeader: () => askNow("header"),
  getLeafId: () => state().leaf,
  getLeafEntry: () => freshLog().byId.get(log.leaf),
  getEntry: (id) => freshLog().byId.get(id),
  getEntries: () => [...freshLog().entries],
  getLabel: (id) => labels().get(id),
  getBranch(from) {
    const { byId, leaf } = freshLog();
    const branch = new Set();
    for (let entry = byId.get(from ?? leaf); entry && !branch.has(entry); entry = byId.get(entry.parentId)) {
      branch.add(entry);
    }
    return [...branch].reverse();
  },
  getTree() {
    const named = labels();
    const nodes = new Map(log.entries.map((entry) => [entry.id, { entry, children: [], label: named.get(entry.id) }]));
    const roots = [];
    for (const node of nodes.values()) (nodes.get(node.entry.parentId)?.children ?? roots).push(node);
    return roots;
  },
  getUsageStatistics() {
    const { usage } = state();
    return { ...usage, cost: usage.cost.total };
  },
  appendMessage: lacking("sessionManager.appendMessage"),
};

export const models = {
  list: () => askNow("models", { all: false }),
  current: () => askNow("model"),
  resolve: (selector) => askNow("resolveModel", { selector }),
  family: ({ id }) =>
    id
      .toLowerCase()
      .split("/")
      .at(-1)
      .match(/[a-z]+/)?.[0] ?? id,
};

const isUsable = ({ provider, id }) => askNow("isUsable", { provider, id });

export const modelRegistry = {
  getAll: () => askNow("models", { all: true }),
  getAvailable: models.list,
  find: (provider, id) => modelRegistry.getAll().find((model) => model.provider === provider && model.id === id),
  hasConfiguredAuth: isUsable,
  getApiKey: async (model) => (isUsable(model) ? KEY_PLACEHOLDER : undefined),
  getApiKeyAndHeaders: async (model) =>
    isUsable(model) ? { ok: true, apiKey: KEY_PLACEHOLDER } : { ok: false, error: `No key for ${model.provider}` },
  getApiKeyForProvider: lacking("modelRegistry.getApiKeyForProvider"),
  authStorage: lacking("modelRegistry.authStorage"),
};
