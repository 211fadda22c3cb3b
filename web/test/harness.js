// Writes a session log, exports it with omp and opens the page in Chromium.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { after } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const omp = resolve(process.env.OMP_BIN ?? fileURLToPath(new URL("../../target/debug/omp", import.meta.url)));
const folders = process.env.PATH.split(delimiter);
const executablePath = folders.map((folder) => join(folder, "chromium")).find(existsSync);
assert.ok(executablePath, "these tests need `chromium` on PATH");
assert.ok(existsSync(omp), `${omp} is missing: run \`cargo build\`, or set OMP_BIN`);

export const browser = await chromium.launch({
  executablePath,
  chromiumSandbox: process.getuid?.() !== 0,
  args: ["--disable-gpu", "--disable-quic"],
});
after(() => browser.close());

const timestamp = "2026-05-14T10:12:03Z";
const HEADER = { type: "session", version: 3, id: "1f9d29", timestamp, cwd: "/src/api", title: "Stream the importer" };

export const text = (text) => ({ type: "text", text });
export const call = (id, name, args) => ({ type: "toolCall", id, name, arguments: args });
export const message = (role, fields) => ({ type: "message", message: { role, ...fields } });
export const user = (...content) => message("user", { content: content.map(asBlock) });
export const assistant = (...content) => message("assistant", { content: content.map(asBlock) });
export const result = (toolCallId, output, fields) =>
  message("toolResult", { toolCallId, content: [asBlock(output)], ...fields });

function asBlock(block) {
  return typeof block === "string" ? text(block) : block;
}

/**
 * Opens the export of `entries`. Each has the id `e<index>` and follows the one before, unless it says otherwise.
 * The test fails if the page throws, logs an error or makes a request.
 */
export async function openExport(t, entries, { header, ...pageOptions } = {}) {
  const home = mkdtempSync(join(tmpdir(), "omp-export-"));
  const linked = entries.map((entry, at) => ({
    id: `e${at}`,
    parentId: at ? `e${at - 1}` : null,
    timestamp,
    ...entry,
  }));
  const lines = [{ ...HEADER, ...header }, ...linked].map((line) => `${JSON.stringify(line)}\n`);
  writeFileSync(join(home, "session.jsonl"), lines.join(""));
  execFileSync(omp, ["--export", "session.jsonl", "out.html"], {
    cwd: home,
    env: { HOME: home, PATH: process.env.PATH },
  });

  const url = pathToFileURL(join(home, "out.html")).href;
  const page = await browser.newPage(pageOptions);
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (line) => line.type() === "error" && problems.push(line.text()));
  page.on("request", (request) => request.url() !== url && problems.push(request.url()));
  t.after(async () => {
    await page.close();
    rmSync(home, { recursive: true });
    assert.deepEqual(problems, []);
  });
  await page.goto(url);
  assert.deepEqual(problems, []);
  return page;
}

export const texts = (page, selector) => page.locator(selector).allTextContents();
