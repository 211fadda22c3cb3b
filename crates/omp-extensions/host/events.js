// Runs an event's handlers in the order of registration, and joins what they return.

import { askNow } from "./channel.js";
import { createContext } from "./context.js";
import { describe, enter, report, withinDeadline } from "./isolation.js";
import { registry } from "./registry.js";
import { customMessage, sessionManager, state } from "./session.js";

export const NEVER_FIRED = [
  "after_provider_response",
  "credential_disabled",
  "goal_updated",
  "mcp_notification",
  "resources_discover",
  "retry_fallback_applied",
  "retry_fallback_succeeded",
  "session.compacting",
  "todo_reminder",
  "tool_approval_requested",
  "tool_approval_resolved",
  "ttsr_triggered",
  "user_bash",
  "user_python",
];

/** Yields what each handler returns, or `{}`. One that fails is reported; in a guard, that counts as a block. */
async function* answers(event, signal) {
  for (const { owner, event: name, run } of registry.handlers) {
    if (name !== event.type || signal?.aborted) continue;
    try {
      yield (await withinDeadline(enter(owner, () => run(event, createContext(owner, signal))))) ?? {};
    } catch (error) {
      report(owner, `its ${name} handler`, error);
      if (name === "tool_call") yield { block: true, reason: `The guard ${owner.label} failed: ${describe(error)}` };
    }
  }
}

/** Lets each handler replace `fields` of the event, or change them in place, and returns those that differ at the end. */
async function rewrite(event, signal, fields, stops = (_answer) => false) {
  const before = fields.map((field) => JSON.stringify(event[field]));
  for await (const answer of answers(event, signal)) {
    if (stops(answer)) return answer;
    for (const field of fields) event[field] = answer[field] ?? event[field];
  }
  const changed = fields.filter((field, index) => JSON.stringify(event[field]) !== before[index]);
  return Object.fromEntries(changed.map((field) => [field, event[field]]));
}

async function observe(event, signal) {
  for await (const _ of answers(event, signal));
}

async function cancellable(event, signal) {
  const result = {};
  for await (const answer of answers(Object.assign(event, { signal }), signal)) {
    if (Object.assign(result, answer).cancel) break;
  }
  return result;
}

/** omp has the system prompt as a list and pi as a string, so this list also has a string's methods. */
export function promptParts(prompt) {
  const parts = [prompt].flat();
  const text = () => parts.join("\n\n");
  for (const name of ["toString", "includes", "replace", "replaceAll", "startsWith", "endsWith", "trim", "split"]) {
    Object.defineProperty(parts, name, { value: (...args) => text()[name](...args) });
  }
  return parts;
}

let previousModel;

/** The events that are more than news. */
const SPECIAL = {
  async tool_call({ writes, ...event }, signal) {
    // Guards look for the path of an edit here, also when it stands inside a patch.
    for (const [name, value] of writes.length ? Object.entries({ path: writes[0], paths: writes }) : []) {
      if (!(name in event.input)) Object.defineProperty(event.input, name, { value, writable: true });
    }
    const { block, reason, input } = await rewrite(event, signal, ["input"], (answer) => answer.block);
    return block ? { blocked: String(reason || "An extension blocked this call.") } : { input };
  },
  tool_result: (event, signal) => rewrite(event, signal, ["content", "details", "isError"]),
  context: (event, signal) => rewrite(event, signal, ["messages"]),
  async before_provider_request(event, signal) {
    for await (const answer of answers(event, signal)) {
      if (Object.keys(answer).length) event.payload = answer;
    }
    return { payload: event.payload };
  },
  async input(event, signal) {
    const handles = (answer) => answer.handled || answer.action === "handled";
    const result = await rewrite(event, signal, ["text", "images"], handles);
    return handles(result) ? { handled: true } : result;
  },
  async before_agent_start(event, signal) {
    const result = { messages: [], systemPrompt: undefined };
    event.systemPrompt = promptParts(event.systemPrompt);
    for await (const { message, systemPrompt, systemPromptAppend } of answers(event, signal)) {
      if (message) result.messages.push(customMessage(message));
      if (systemPrompt === undefined && !systemPromptAppend) continue;
      event.systemPrompt = promptParts([systemPrompt ?? event.systemPrompt, systemPromptAppend || []].flat());
      result.systemPrompt = String(event.systemPrompt);
    }
    return result;
  },
  async session_stop(event, signal) {
    let result;
    for await (const answer of answers({ ...event, signal }, signal)) {
      if (answer.decision === "block") return { insists: true, text: answer.reason || "The work is not finished." };
      if (answer.continue) result = { text: answer.additionalContext || "Go on." };
    }
    return result;
  },
  session_before_switch: cancellable,
  session_before_branch: cancellable,
  session_before_tree: cancellable,
  session_before_compact: (event, signal) =>
    cancellable({ ...event, branchEntries: sessionManager.getBranch() }, signal),
  async agent_end(event) {
    await observe(event);
    if (!state().busy) await observe({ type: "agent_settled" });
  },
  async auto_compaction_end(event) {
    await observe(event);
    if (event.result)
      await observe({ type: "session_compact", compactionEntry: { type: "compaction", ...event.result } });
  },
  model_changed() {
    const event = { type: "model_select", model: askNow("model"), previousModel, source: "set" };
    previousModel = event.model;
    return observe(event);
  },
};

/** @param {{type: string, [field: string]: any}} event */
export function emit(event, signal = undefined) {
  return (SPECIAL[event.type] ?? observe)(event, signal);
}
