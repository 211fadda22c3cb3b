import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { createAgentSession } from "omp-sdk";

const bin = resolve(process.env.OMP_BIN ?? fileURLToPath(new URL("../../target/debug/omp", import.meta.url)));

export const call = (name, args = {}) => ({
  tool_calls: [{ index: 0, id: `call_${name}`, type: "function", function: { name, arguments: JSON.stringify(args) } }],
});

/** A throwaway home and project, with a model that gives `replies` in turn: texts, calls or HTTP statuses. */
export async function project(t, replies = []) {
  const requests = [];
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(404).end();
    requests.push(await json(request));
    const reply = replies.shift() ?? "Done.";
    if (typeof reply === "number") return response.writeHead(reply).end('{"error":{"message":"scripted refusal"}}');
    const delta = typeof reply === "string" ? { content: reply } : reply;
    const choices = [{ index: 0, delta, finish_reason: delta.tool_calls ? "tool_calls" : "stop" }];
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify({ choices })}\n\ndata: [DONE]\n\n`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const home = mkdtempSync(join(tmpdir(), "omp-sdk-test-"));
  const [agentDir, cwd] = [join(home, ".omp/agent"), join(home, "project")];
  for (const dir of [agentDir, cwd]) mkdirSync(dir, { recursive: true });
  const models = ["main", "small"].map((id) => ({ id, contextWindow: 4_000_000, maxTokens: 2048, reasoning: true }));
  const baseUrl = `http://127.0.0.1:${server.address().port}/v1`;
  const chat = { api: "openai-completions", baseUrl, apiKey: "test-key", models };
  const settings = { modelRoles: { default: "chat/main" }, disabledProviders: ["ollama", "llama.cpp", "lm-studio"] };
  writeFileSync(join(agentDir, "models.yml"), JSON.stringify({ providers: { chat } }));
  writeFileSync(join(agentDir, "config.yml"), JSON.stringify(settings));
  const unset = Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined]));
  const env = { ...unset, HOME: home, PATH: process.env.PATH, OMP_BIN: bin };

  const sessions = [];
  t.after(async () => {
    await Promise.all(sessions.map((session) => session.dispose()));
    server.close().closeAllConnections();
    rmSync(home, { recursive: true, force: true });
  });
  const open = async (options) => {
    const { session } = await createAgentSession({ cwd, env, ...options });
    sessions.push(session);
    return session;
  };
  const results = () => requests.at(-1).messages.flatMap(({ role, content }) => (role === "tool" ? [content] : []));
  return { cwd, env, requests, open, results };
}
