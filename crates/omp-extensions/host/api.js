// Loads a module, and the `pi` object that its factory gets.

import { pathToFileURL } from "node:url";
import { ask, askNow, tell } from "./channel.js";
import { NEVER_FIRED } from "./events.js";
import { exec } from "./exec.js";
import { contain, describe, enter, lacking, logger, report, warn, withinDeadline } from "./isolation.js";
import * as codingAgent from "./pi/coding-agent.js";
import { changed, forget, registry, setup } from "./registry.js";
import { type } from "./schema/arktype.js";
import * as typebox from "./schema/typebox.js";
import { z } from "./schema/zod.js";
import { customMessage, state } from "./session.js";
import { addTool } from "./tools.js";
import { createUi } from "./ui.js";

const RESERVED_KEYS = /^(ctrl\+[cdzkplotgq]|alt\+(m|enter)|shift\+tab|(shift\+ctrl|ctrl\+shift)\+p|esc(ape)?|enter)$/;
const UNSUPPORTED = [
  "registerComposerShape",
  "registerEntryRenderer",
  "registerFileDeleteFallback",
  "registerFileWriteFallback",
  "unregisterProvider",
];

/** @type {Set<{owner: import("./registry.js").Extension, channel: string, run: Function}>} */
const listeners = new Set();

function eventBus(owner) {
  return {
    on(channel, run) {
      const listener = { owner, channel, run };
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
    emit(channel, data) {
      for (const it of [...listeners]) if (it.channel === channel) contain(it.owner, channel, () => it.run(data));
    },
  };
}

/** Takes the flag's words out of those that are unclaimed, and returns its value. */
function claimFlag(name, { type, default: value }) {
  const words = setup.flags;
  for (let at = 0; at < words.length; ) {
    if (words[at].startsWith(`--${name}=`)) {
      const text = words.splice(at, 1)[0].slice(name.length + 3);
      value = type === "boolean" ? !["false", "0", "no"].includes(text) : text;
    } else if (words[at] === `--${name}`) {
      value = type === "boolean" ? Boolean(words.splice(at, 1)) : words.splice(at, 2)[1];
      if (value === undefined) throw new Error(`--${name} needs a value`);
    } else at++;
  }
  return value;
}

function addCommand(owner, name, options, run) {
  if (typeof name !== "string" || !/^\S+$/.test(name)) throw new Error(`\`${name}\` cannot be the name of a command`);
  const earlier = registry.commands.get(name)?.owner;
  if (earlier && earlier !== owner) warn(owner, `its /${name} replaces that of ${earlier.label}`);
  const summary = {
    name,
    hint: String(options.argumentHint ?? ""),
    description: String(options.description ?? ""),
    completes: Boolean(options.getArgumentCompletions),
  };
  registry.commands.set(name, { owner, run, summary, complete: options.getArgumentCompletions });
  changed();
}

function registration(owner) {
  return {
    on(event, run) {
      if (NEVER_FIRED.includes(event)) warn(owner, `this omp never fires the event ${event}`);
      registry.handlers = [...registry.handlers, { owner, event: String(event), run }];
      changed();
    },
    registerTool: (definition) => addTool(owner, definition),
    registerCommand(name, options) {
      addCommand(owner, name, options, async (args, ctx) => void (await options.handler(args, ctx)));
    },
    registerShortcut(shortcut, { description = "", handler }) {
      const key = shortcut.toLowerCase();
      if (RESERVED_KEYS.test(key)) return warn(owner, `the key ${key} is reserved`);
      registry.shortcuts.set(key, { owner, run: handler, summary: { key, description: String(description) } });
      changed();
    },
    registerFlag(flag, options) {
      const name = flag.replace(/^--/, "");
      if (!registry.flags.has(name)) registry.flags.set(name, { owner, value: claimFlag(name, options) });
    },
    getFlag: (flag) => registry.flags.get(flag.replace(/^--/, ""))?.value,
    registerMessageRenderer(customType, render) {
      registry.renderers.set(String(customType), { owner, render });
      changed();
    },
    registerAssistantThinkingRenderer(render) {
      registry.thinkingRenderers.set(owner.path, { owner, render });
      changed();
    },
    registerProvider(name, { streamSimple, oauth, usage, fetchDynamicModels, ...definition }) {
      if (streamSimple)
        return warn(owner, `the provider ${name} is skipped: streamSimple is not supported by this omp`);
      for (const [field, given] of Object.entries({ oauth, usage, fetchDynamicModels })) {
        if (given) warn(owner, `the ${field} of the provider ${name} is not supported by this omp`);
      }
      askNow("registerProvider", { name, definition });
    },
    ...Object.fromEntries(
      UNSUPPORTED.map((name) => [name, () => warn(owner, `pi.${name} is not supported by this omp`)]),
    ),
  };
}

/** The name of a tool that is given as an object, or by what omp once called it. */
function currentName(tool) {
  const name = tool.name ?? tool;
  return registry.tools.has(name) ? name : ({ search: "grep", find: "glob" }[name] ?? name);
}

function actions(owner) {
  // Most callers do not wait for these, so a failure is reported rather than thrown.
  const post = (method, params) => ask(method, params).catch((error) => report(owner, method, error));
  return {
    sendMessage: (message, options) => post("sendMessage", { ...options, message: customMessage(message) }),
    sendUserMessage: (content, options) => post("sendUserMessage", { ...options, content }),
    appendEntry: (customType, data) => tell("appendEntry", { customType, data }),
    /** With one argument it gives the extension a title, which omp shows nowhere. */
    setLabel: (...args) => void (args.length > 1 && tell("setLabel", { id: args[0], label: args[1] })),
    getActiveTools: () => askNow("activeTools"),
    getAllTools() {
      const own = [...registry.tools.values()].map(({ summary }) => summary);
      const others = askNow("allTools").filter(({ name }) => !registry.tools.has(name));
      return [...others, ...own].map(({ name, description, parameters }) => {
        const path = registry.tools.get(name)?.owner.path;
        return { name, description, parameters, sourceInfo: { path, source: path ? "extension" : "builtin" } };
      });
    },
    setActiveTools: (tools) => post("setActiveTools", { names: tools.map(currentName) }),
    getCommands: () => askNow("commands"),
    setModel: ({ provider, id }) => ask("setModel", { provider, id }),
    getThinkingLevel: () => state().thinking,
    setThinkingLevel: (level) => void askNow("setThinking", { level }),
    getSessionName: () => state().title ?? undefined,
    setSessionName: (name) => ask("rename", { name }),
    getServiceTiers: lacking("pi.getServiceTiers"),
    setServiceTier: lacking("pi.setServiceTier"),
    pushPendingAction: lacking("pi.pushPendingAction"),
  };
}

function createApi(owner) {
  return {
    ...registration(owner),
    ...actions(owner),
    cwd: setup.cwd,
    exec,
    logger,
    events: eventBus(owner),
    zod: z,
    typebox,
    arktype: type,
    pi: codingAgent,
    ui: createUi(owner),
    get hasUI() {
      return state().hasUI;
    },
  };
}

async function factoryOf({ path }) {
  const module = await import(pathToFileURL(path).href);
  const factory = [module.default, module.default?.default].find((it) => typeof it === "function");
  if (!factory) throw new Error("its default export is not a function");
  return factory;
}

/** The words of a command's arguments, with quotes taken off. */
const words = (text) => [...text.matchAll(/"([^"]*)"|'([^']*)'|(\S+)/g)].map((it) => it[1] ?? it[2] ?? it[3]);

/** @param {import("./registry.js").Extension} owner */
export async function loadModule(owner) {
  try {
    const made = await withinDeadline(enter(owner, async () => (await factoryOf(owner))(createApi(owner))));
    for (const it of [made ?? []].flat()) {
      if (owner.kind === "tool") addTool(owner, it, true);
      if (owner.kind === "command") addCommand(owner, it.name, it, (args, ctx) => it.execute(words(args), ctx));
    }
  } catch (error) {
    forget(owner);
    for (const listener of listeners) if (listener.owner === owner) listeners.delete(listener);
    report(owner, "loading", error);
  }
}

/** Hands an exported session to the user's `share.ts`, and returns what to tell them. */
export async function share({ path }) {
  const owner = setup.modules.find(({ kind }) => kind === "share");
  try {
    const shared = await enter(owner, async () => (await factoryOf(owner))(path));
    return typeof shared === "string" ? shared : [shared?.url, shared?.message].filter(Boolean).join("\n") || "Shared.";
  } catch (error) {
    throw new Error(`${owner.label} failed: ${describe(error)}`);
  }
}
