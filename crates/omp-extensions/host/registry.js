// What the extensions have registered, and the summary of it that omp gets.

import { tell } from "./channel.js";

/** @typedef {{kind: string, path: string, label: string}} Extension */
/** @typedef {Map<string, {owner: Extension, [field: string]: any}>} Table */

/** What omp said at the start. */
export const setup = {
  cwd: "",
  agentDir: "",
  logFile: "",
  transpiler: "",
  program: "",
  trusted: false,
  /** @type {Extension[]} */
  modules: [],
  /** @type {string[]} Words of the command line that no flag has claimed yet. */
  flags: [],
};

export const registry = {
  /** @type {{owner: Extension, event: string, run: Function}[]} */
  handlers: [],
  /** @type {Table} */ tools: new Map(),
  /** @type {Table} */ commands: new Map(),
  /** @type {Table} */ shortcuts: new Map(),
  /** @type {Table} */ renderers: new Map(),
  /** @type {Table} */ thinkingRenderers: new Map(),
  /** @type {Table} */ flags: new Map(),
};

/** Events that are made here from one of omp's. */
const MADE_FROM = { agent_settled: "agent_end", session_compact: "auto_compaction_end", model_select: "model_changed" };

let loaded = false;

/** Takes back everything that a module registered before it failed. */
export function forget(owner) {
  const { handlers, ...tables } = registry;
  registry.handlers = handlers.filter((handler) => handler.owner !== owner);
  for (const table of Object.values(tables)) {
    for (const [name, entry] of table) if (entry.owner === owner) table.delete(name);
  }
}

/** Tells omp of a registration that came after loading. */
export function changed() {
  if (!loaded) return;
  const summarize = (table) => [...table.values()].map((entry) => entry.summary);
  tell("manifest", {
    events: registry.handlers.map(({ event }) => MADE_FROM[event] ?? event),
    tools: summarize(registry.tools),
    commands: summarize(registry.commands),
    shortcuts: summarize(registry.shortcuts),
    renderers: [...registry.renderers.keys()],
    rendersThinking: registry.thinkingRenderers.size > 0,
  });
}

export function finishLoading() {
  loaded = true;
  changed();
}
