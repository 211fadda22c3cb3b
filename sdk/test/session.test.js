import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { discoverAuthStorage, ModelRegistry, SessionManager } from "omp-sdk";
import { call, project } from "./project.js";

const text = (text) => ({ content: [{ type: "text", text }] });
const tool = (name, execute) => ({ name, description: name, parameters: { type: "object", properties: {} }, execute });

test("a prompt streams from the chosen model, and is not saved in memory", async (t) => {
  const { env, open, requests } = await project(t, ["Three bullets."]);
  const modelRegistry = new ModelRegistry(await discoverAuthStorage(undefined, { env }));
  await modelRegistry.refresh();
  const model = modelRegistry.find("chat", "small");
  const sessionManager = SessionManager.inMemory();
  const session = await open({ modelRegistry, model, thinkingLevel: "medium", sessionManager });
  let streamed = "";
  session.subscribe((event) => {
    if (event.assistantMessageEvent?.type === "text_delta") streamed += event.assistantMessageEvent.delta;
  });
  await session.prompt("Summarize.");
  assert.deepEqual([streamed, session.getLastAssistantText()], ["Three bullets.", "Three bullets."]);
  assert.deepEqual([requests[0].model, session.thinkingLevel, session.sessionFile], ["small", "medium", undefined]);
});

test("custom tools run here, and their failures go to the model", async (t) => {
  const { open, results } = await project(t, [call("echo", { word: "hi" }), call("broken"), call("mute")]);
  const echo = tool("echo", (_id, { word }, onUpdate) => {
    onUpdate(text("working"));
    return text(`host: ${word}`);
  });
  echo.parameters.properties.word = { type: "string" };
  const broken = tool("broken", () => Promise.reject(new Error("no disk")));
  const session = await open({ customTools: [echo, broken, tool("mute", () => {})] });
  const updates = [];
  session.subscribe((event) => event.type === "tool_execution_update" && updates.push(event.partialResult.content));
  await session.prompt("Go.");
  assert.match(results().join("|"), /host: hi\|.*no disk\|.*did not return/);
  assert.deepEqual(updates, [text("working").content]);
});

test("an abort reaches a running tool, and the session goes on", async (t) => {
  const { open } = await project(t, [call("wait")]);
  let aborted;
  const wait = tool("wait", (_id, _params, _onUpdate, _context, signal) => {
    aborted = once(signal, "abort");
    session.abort();
    return aborted.then(() => text("too late"));
  });
  const session = await open({ customTools: [wait] });
  await session.prompt("Wait.");
  await aborted;
  await session.prompt("Again.");
  assert.equal(session.getLastAssistantText(), "Done.");
});

test("a prompt during a run has to say how it is queued", async (t) => {
  const { open } = await project(t, [call("hold"), "First.", "Second."]);
  const hold = tool("hold", async () => {
    refusal = await session.prompt("Now.").catch((error) => error.message);
    await session.followUp("Later.");
    return text("held");
  });
  let refusal;
  const session = await open({ customTools: [hold] });
  await session.prompt("Go.");
  assert.match(refusal, /streamingBehavior/);
  assert.deepEqual([session.getLastAssistantText(), session.isStreaming], ["Second.", false]);
});

test("a saved conversation opens again whole, however large", async (t) => {
  const large = "한글 \u2028line\n".repeat(100_000).trim();
  const { open } = await project(t, [large]);
  const first = await open();
  await first.prompt("Write.");
  await first.dispose();
  const second = await open({ sessionManager: await SessionManager.open(first.sessionFile) });
  assert.ok(second.getLastAssistantText() === large);
  await second.newSession();
  assert.deepEqual([second.messages.length, second.sessionId === first.sessionId], [0, false]);
});

test("the options choose the prompt, the tools and the settings", async (t) => {
  const { open, requests } = await project(t);
  const session = await open({
    systemPrompt: "@home is not a file",
    toolNames: ["read"],
    customTools: [tool("own", () => text(""))],
    settings: { modelRoles: { default: "chat/small" } },
  });
  await session.prompt("Go.");
  const [{ messages, tools, model }] = requests;
  assert.match(messages[0].content, /^@home is not a file/);
  assert.deepEqual([tools.map((tool) => tool.function.name).sort(), model], [["own", "read"], "small"]);
});

test("an approval is declined unless onDialog gives it", async (t) => {
  const write = call("write", { path: "note.txt", content: "x" });
  const { cwd, open } = await project(t, [write, "Done.", write]);
  const args = ["--approval-mode=always-ask"];
  await (await open({ args })).prompt("Write.");
  assert.equal(existsSync(join(cwd, "note.txt")), false);
  await (await open({ args, onDialog: (dialog) => dialog.options[0] })).prompt("Write.");
  assert.equal(existsSync(join(cwd, "note.txt")), true);
});

test("a slash command resolves without a run", async (t) => {
  const { open, requests } = await project(t);
  const session = await open();
  const outputs = [];
  session.subscribe((event) => event.type === "command_output" && outputs.push(event.text));
  await session.prompt("/reload-plugins");
  await session.prompt("/model");
  assert.match(outputs[0], /Reloaded/);
  assert.equal(requests.length, 0);
});

test("failures reject, and name their cause", async (t) => {
  const { open } = await project(t, [400]);
  await assert.rejects(open({ bin: "/no/such/omp" }), /Cannot start \/no\/such\/omp/);
  await assert.rejects(open({ modelPattern: "no-such-model" }), /no-such-model/);
  await assert.rejects(open({ eventBus: {} }), /does not support `eventBus`/);
  const session = await open();
  await assert.rejects(session.prompt("Go."), /scripted refusal/);
  await session.dispose();
  await assert.rejects(session.prompt("Go."), /disposed/);
});

test("a script ends without dispose, but not before its run does", async (t) => {
  const { cwd, env } = await project(t, ["Finished."]);
  const script = `
    const { createAgentSession } = await import(${JSON.stringify(new URL("../src/index.js", import.meta.url))});
    const { session } = await createAgentSession();
    session.prompt("Go.").then(() => console.log(session.getLastAssistantText()));`;
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", script], { cwd, env });
  assert.equal(stdout, "Finished.\n");
});
