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

export function addTool(owner, definition, execute = (...args) => definition.execute(...args)) {
  const { name, description = "", promptGuidelines = [], approval } = definition;
  if (!/^[\w-]{1,64}$/.test(name ?? "")) {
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
  registry.tools.set(name, { owner, definition, execute, summary });
  for (const [event, reason] of definition.onSession ? Object.entries(SESSION_REASONS) : []) {
    const run = ({ previousSessionFile }, ctx) => definition.onSession({ reason, previousSessionFile }, ctx);
    registry.handlers = [...registry.handlers, { owner, event, run }];
  }
  changed();
}

/** A tool of a `tools/` folder takes the same arguments in another order. */
export function addCustomTool(owner, tool) {
  addTool(owner, tool, (id, params, signal, onUpdate, ctx) => tool.execute(id, params, onUpdate, ctx, signal));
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
