// Tools that extensions register, and those of `tools/` folders.

import { ask, tell } from "./channel.js";
import { createContext } from "./context.js";
import { enter } from "./isolation.js";
import { changed, registry } from "./registry.js";
import { jsonSchemaOf, parseArguments } from "./schema/validate.js";

/** The events that a tool's `onSession` hears of, with the reason that it is given. */
const SESSION_REASONS = {
  session_start: "start",
  session_switch: "switch",
  session_branch: "branch",
  session_tree: "tree",
  session_shutdown: "shutdown",
};

/** Tools of `tools/` folders take `(id, params, onUpdate, ctx, signal)`, as those of older extensions do. */
function executor(tool, inFolder) {
  const takesUpdateThird = inFolder || /^[^(]*\([^,()]+,(?:\s*\{[^}]*\}|[^,()]+),\s*_?onUpdate\b/.test(tool.execute);
  if (!takesUpdateThird) return (...args) => tool.execute(...args);
  return (id, params, signal, onUpdate, ctx) => tool.execute(id, params, onUpdate, ctx, signal);
}

export function addTool(owner, definition, inFolder = false) {
  const { name, description = "", promptGuidelines = [], approval } = definition;
  if (!(typeof name === "string" && /^[\w-]{1,64}$/.test(name))) {
    throw new Error(`\`${name}\` cannot be the name of a tool; use up to 64 letters, digits, _ and -`);
  }
  if (typeof definition.execute !== "function") throw new Error(`the tool ${name} has no execute function`);
  const summary = {
    name,
    description: [description, ...promptGuidelines].join("\n"),
    parameters: jsonSchemaOf(definition.parameters),
    tier: ["read", "write"].includes(approval) ? approval : "exec",
    essential: definition.loadMode === "essential",
    inactive: Boolean(definition.hidden || definition.defaultInactive),
    renders: Boolean(definition.renderCall || definition.renderResult),
  };
  registry.tools.set(name, { owner, definition, execute: executor(definition, inFolder), summary });
  for (const [event, reason] of definition.onSession ? Object.entries(SESSION_REASONS) : []) {
    const run = ({ previousSessionFile }, ctx) => definition.onSession({ reason, previousSessionFile }, ctx);
    registry.handlers = [...registry.handlers, { owner, event, run }];
  }
  changed();
}

function output(result) {
  if (typeof result === "string") return { content: result };
  return { content: result?.content ?? [], details: result?.details, isError: Boolean(result?.isError) };
}

export async function runTool({ owner, definition, execute }, { id, args, shadows }, signal) {
  const ctx = createContext(owner, signal);
  if (shadows) ctx.invokeTool = (params, options) => ask("invokeTool", { id, args: params }, options?.signal);
  const onUpdate = (partial) => tell("toolUpdate", { id, output: output(partial) });
  const run = async () => {
    const params = await parseArguments(definition.parameters, definition.prepareArguments?.(args) ?? args);
    return output(await execute(id, params, signal, onUpdate, ctx));
  };
  return enter(owner, run);
}
