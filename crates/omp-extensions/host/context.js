// The `ctx` that handlers, tools and commands get.

import { ask, askNow, tell } from "./channel.js";
import { emit, promptParts } from "./events.js";
import { contain, lacking, patiently } from "./isolation.js";
import { setup } from "./registry.js";
import { modelRegistry, models, sessionManager, state } from "./session.js";
import { createUi } from "./ui.js";

const bases = new Map();

function baseContext(owner) {
  const managed =
    (start) =>
    (run, ms, ...args) =>
      start(() => contain(owner, "a timer", () => run(...args)), ms);
  return {
    ui: createUi(owner),
    cwd: setup.cwd,
    sessionManager,
    modelRegistry,
    models,
    get model() {
      return models.current();
    },
    get hasUI() {
      return state().hasUI;
    },
    get mode() {
      return state().mode;
    },
    isIdle: () => !state().busy,
    isProjectTrusted: () => setup.trusted,
    hasPendingMessages: () => state().pending,
    hasQueuedMessages: () => state().pending,
    getContextUsage: () => askNow("contextUsage"),
    getSystemPrompt: () => promptParts(askNow("systemPrompt")),
    getAsyncJobSnapshot: lacking("ctx.getAsyncJobSnapshot"),
    abort: () => tell("abort"),
    shutdown: () => tell("shutdown"),
    compact(options) {
      const {
        customInstructions: focus,
        onComplete,
        onError,
      } = typeof options === "string" ? { customInstructions: options } : (options ?? {});
      return patiently(ask("compact", { focus })).then(onComplete, onError);
    },
    setTimeout: managed(setTimeout),
    setInterval: managed(setInterval),
    clearTimer: (timer) => clearTimeout(timer),
  };
}

/**
 * @param {import("./registry.js").Extension} owner
 * @param {AbortSignal} [signal]
 */
export function createContext(owner, signal) {
  if (!bases.has(owner)) bases.set(owner, Object.getOwnPropertyDescriptors(baseContext(owner)));
  // Own properties, so that `{ ...ctx }` keeps them.
  return Object.defineProperties(/** @type {any} */ ({ signal }), bases.get(owner));
}

/** A context that can also move the session. */
export function commandContext(owner) {
  const move = async (method, params, after) => {
    const cancelled = !(await ask(method, params));
    if (!cancelled) await after?.(commandContext(owner));
    return { cancelled };
  };
  return Object.assign(createContext(owner), {
    waitForIdle: () => ask("idle"),
    newSession: (options) =>
      move("newSession", { parent: options?.parentSession }, async (ctx) => {
        const appendMessage = (message) => askNow("appendMessage", { message });
        await options?.setup?.({ ...sessionManager, appendMessage });
        await options?.withSession?.(ctx);
      }),
    switchSession: (path, options) => move("switchSession", { path }, options?.withSession),
    branch: (id) => move("branch", { id }, () => emit({ type: "session_branch" })),
    navigateTree: (id) => move("navigateTree", { id }),
    fork: lacking("ctx.fork"),
    reload: () => ask("reload"),
  });
}
