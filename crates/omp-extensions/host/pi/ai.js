// Stands in for `pi-ai`.

import { ask } from "../channel.js";
import { lacking, patiently } from "../isolation.js";
import { modelRegistry } from "../session.js";

export { Type } from "../schema/typebox.js";
export { z } from "../schema/zod.js";

export const StringEnum = (values, options) => ({ type: "string", enum: [...values], ...options });
export const getModel = modelRegistry.find;
export const getModels = (provider) => modelRegistry.getAll().filter((model) => model.provider === provider);
export const modelsAreEqual = (a, b) => Boolean(a && b && a.provider === b.provider && a.id === b.id);

export const textOf = (content = []) =>
  typeof content === "string" ? content : content.flatMap((block) => block.text ?? []).join("\n");

/** Asks a model one question through omp, which adds the key, masks secrets and counts the cost. */
export async function complete({ provider, id, api }, { systemPrompt = "", messages, tools }, options) {
  const isPlain = ({ role, content }) => role === "user" && !content.some?.((block) => block.type !== "text");
  if (tools?.length || !messages.every(isPlain)) {
    throw new Error("complete() with tools, images or earlier replies is not supported by this omp");
  }
  const [system, question] = [[systemPrompt].flat(), messages.map(({ content }) => textOf(content))].map((parts) =>
    parts.join("\n\n"),
  );
  const reply = { role: "assistant", content: [], api, provider, model: id, timestamp: Date.now() };
  try {
    const text = await patiently(
      ask("askModel", { provider, id, system, question, maxTokens: options?.maxTokens }, options?.signal),
    );
    return text === undefined
      ? { ...reply, stopReason: "aborted" }
      : { ...reply, content: [{ type: "text", text }], stopReason: "stop" };
  } catch (error) {
    return { ...reply, stopReason: "error", errorMessage: error.message };
  }
}

export const completeSimple = complete;
export const stream = lacking("stream");
export const streamSimple = lacking("streamSimple");
export const Agent = lacking("Agent");
