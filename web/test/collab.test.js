import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { browser, omp, texts } from "./harness.js";

const say = (content) => ({ delta: { content }, finish_reason: "stop" });
const stall = (content) => ({ delta: { content } });
const bash = (command) => ({
  delta: { tool_calls: [{ index: 0, id: "c1", function: { name: "bash", arguments: JSON.stringify({ command }) } }] },
  finish_reason: "tool_calls",
});

/** Starts omp in RPC mode on a model that gives `replies` in turn. One with no finish reason never ends. */
async function startHost(t, replies) {
  const model = createServer((request, response) => {
    request.resume();
    const reply = replies.shift() ?? say("Out of replies");
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.write(`data: ${JSON.stringify({ choices: [reply] })}\n\n`);
    if (reply.finish_reason) response.end("data: [DONE]\n\n");
  });
  await once(model.listen(0, "127.0.0.1"), "listening");
  const home = mkdtempSync(join(tmpdir(), "omp-collab-"));
  const configure = (name, value) => writeFileSync(join(home, ".omp/agent", name), JSON.stringify(value));
  mkdirSync(join(home, ".omp/agent"), { recursive: true });
  const baseUrl = `http://127.0.0.1:${model.address().port}/v1`;
  configure("models.yml", {
    providers: { chat: { api: "openai-completions", baseUrl, apiKey: "test-key", models: [{ id: "main" }] } },
  });
  configure("config.yml", {
    modelRoles: { default: "chat/main" },
    disabledProviders: ["ollama", "llama.cpp", "lm-studio"],
    tools: { approvalMode: "always-ask" },
  });
  const options = { cwd: home, env: { HOME: home, PATH: process.env.PATH }, stdio: ["pipe", "pipe", "inherit"] };
  const child = spawn(omp, ["--mode", "rpc", "--no-session", "--allow-home"], options);
  const exited = once(child, "exit");
  t.after(async () => {
    child.kill();
    await exited;
    model.closeAllConnections();
    model.close();
    rmSync(home, { recursive: true });
  });
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const submit = async (message, awaited) => {
    child.stdin.write(`${JSON.stringify({ type: "prompt", message })}\n`);
    for (;;) {
      const frame = JSON.parse((await lines.next()).value);
      if (frame.type === awaited) return frame;
    }
  };
  return {
    has: (name) => existsSync(join(home, name)),
    converse: (text) => submit(text, "agent_end"),
    collab: async (args) => /http:\S+/.exec((await submit(`/collab ${args}`, "command_output")).text)?.[0],
  };
}

/** Opens a link on a phone. The test fails if the page throws, or a request has the key in its URL or goes elsewhere. */
async function openLink(t, link, prepare) {
  const page = await browser.newPage({ viewport: { width: 390, height: 760 }, isMobile: true, hasTouch: true });
  const [site, key] = link.split("#");
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("request", (request) => {
    const url = request.url().split("#")[0];
    if (!url.startsWith(site) || url.includes(key)) problems.push(url);
  });
  t.after(async () => {
    await page.close();
    assert.deepEqual(problems, []);
  });
  await prepare?.(page);
  await page.goto(link);
  return page;
}

const shows = (page, selector, hasText) => page.locator(selector, { hasText }).waitFor();

async function prompt(page, text) {
  await page.fill("#draft", text);
  await page.click("#send");
}

test("a full link prompts, approves and interrupts while a view-only link watches", async (t) => {
  const markup = "<img src=x onerror=alert(1)>";
  const host = await startHost(t, [bash("touch made"), say(`It is **made** ${markup}`), stall("Counting\n")]);
  const full = await openLink(t, await host.collab(""));
  const view = await openLink(t, await host.collab("view"));

  await prompt(full, "Make a file");
  await shows(full, ".dialog", "touch made");
  await shows(view, ".tool .status", "running");
  assert.equal(await view.locator(".dialog, #composer:visible").count(), 0);
  assert.equal(await full.evaluate(() => document.querySelector("#scroller").scrollWidth), 390);
  assert.ok(!host.has("made"));
  await full.getByRole("button", { name: "Allow once" }).click();
  for (const page of [full, view]) {
    await shows(page, "#transcript .assistant", `It is made ${markup}`);
    assert.equal(await page.locator("img, .dialog").count(), 0);
    assert.deepEqual(await texts(page, ".tool .status"), [""]);
  }
  assert.ok(host.has("made"));

  await shows(full, "#status", "Ready");
  await prompt(full, "Count for ever");
  await shows(view, "#reply", "Counting");
  await full.click("#interrupt");
  await shows(view, "#status", "Ready");
});

test("the server refuses a view-only link's prompt, and the draft is kept", async (t) => {
  const host = await startHost(t, []);
  const page = await openLink(t, await host.collab("view"));
  await shows(page, "#access", "View only");
  await page.evaluate(() => {
    document.querySelector("#draft").value = "Let me in";
    document.querySelector("#send").click();
  });
  await shows(page, "#notice", "This link can only watch.");
  assert.equal(await page.inputValue("#draft"), "Let me in");
});

test("a page catches up after a lost connection, and ends with its link", async (t) => {
  const host = await startHost(t, [say("First answer"), say("Second answer")]);
  await host.converse("one");
  const link = await host.collab("");
  const page = await openLink(t, link, (page) =>
    page.addInitScript(() => {
      const realFetch = fetch;
      window.line = new AbortController();
      window.fetch = (url, options) => realFetch(url, { ...options, signal: window.line.signal });
    }),
  );
  await shows(page, ".assistant", "First answer");
  await page.evaluate(() => window.line.abort());
  await shows(page, "#status", "Reconnecting");
  await host.converse("two");
  await page.evaluate(() => {
    window.line = new AbortController();
  });
  await shows(page, ".assistant", "Second answer");
  assert.deepEqual(await texts(page, ".entry > .markdown"), ["one", "First answer", "two", "Second answer"]);

  await host.collab("revoke");
  await shows(page, "#notice", "revoked");
  assert.ok(await page.locator("#composer").isHidden());
  await page.reload();
  await shows(page, "#notice", "This link is not valid");
});
