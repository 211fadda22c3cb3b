/** @import * as Sdk from "../types/index.js" */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Connection } from "./connection.js";
import { Host } from "./host.js";
import { Session } from "./session.js";

/** @type {(keyof Sdk.CreateAgentSessionOptions)[]} */
const OPTIONS = [
  "bin",
  "agentDir",
  "env",
  "cwd",
  "sessionManager",
  "authStorage",
  "modelRegistry",
  "model",
  "modelPattern",
  "thinkingLevel",
  "customTools",
  "toolNames",
  "restrictToolNames",
  "systemPrompt",
  "appendSystemPrompt",
  "settings",
  "args",
  "onDialog",
];

/** @type {typeof Sdk.createAgentSession} */
export async function createAgentSession(options = {}) {
  for (const [name, value] of Object.entries(options)) {
    if (value !== undefined && !OPTIONS.some((known) => known === name)) {
      throw new TypeError(`createAgentSession does not support \`${name}\`. Flags of omp can be passed in \`args\`.`);
    }
  }
  const shared = (options.authStorage ?? options.modelRegistry?.authStorage)?.options ?? {};
  const { bin = shared.bin, agentDir = shared.agentDir } = options;
  const cwd = resolve(options.cwd ?? options.sessionManager?.cwd ?? ".");
  // omp reads these files as it starts. As arguments, their texts would be limited in size and visible to other users.
  const files = mkdtempSync(join(tmpdir(), "omp-sdk-"));
  /** @type {Connection | undefined} */
  let connection;
  try {
    connection = new Connection({ bin, agentDir, env: { ...shared.env, ...options.env } }, cwd, flags(options, files));
    const host = new Host(connection, cwd, options);
    const session = new Session(connection, host);
    await connection.open();
    await host.offerTools();
    await session.refresh(false);
    const noModel = "No model can be used. Set a provider's API key, or log in with omp.";
    return { session, modelFallbackMessage: session.model ? undefined : noModel };
  } catch (error) {
    await connection?.close();
    throw error;
  } finally {
    rmSync(files, { recursive: true, force: true });
  }
}

/**
 * @param {Sdk.CreateAgentSessionOptions} options
 * @param {string} files A folder for the values that are passed as files.
 */
function flags(options, files) {
  const { model, modelPattern, thinkingLevel, systemPrompt, appendSystemPrompt, settings } = options;
  /** @type {(name: string, text: string) => string} */
  const file = (name, text) => {
    writeFileSync(join(files, name), text);
    return join(files, name);
  };
  const builtIn = options.toolNames ?? (options.restrictToolNames ? [] : undefined);
  const tools = builtIn && [...new Set([...builtIn, ...(options.customTools ?? []).map((tool) => tool.name)])];
  const values = {
    model: model ? `${model.provider}/${model.id}` : modelPattern,
    thinking: thinkingLevel,
    tools: tools?.join(","),
    "system-prompt": systemPrompt && `@${file("system.md", systemPrompt)}`,
    "append-system-prompt": appendSystemPrompt && `@${file("append.md", appendSystemPrompt)}`,
    config: settings && file("config.yml", JSON.stringify(settings)),
  };
  return [
    ...Object.entries(values).flatMap(([flag, value]) => (value ? [`--${flag}=${value}`] : [])),
    ...(tools?.length === 0 ? ["--no-tools"] : []),
    ...(options.sessionManager?.args ?? []),
    ...(options.args ?? []),
  ];
}
