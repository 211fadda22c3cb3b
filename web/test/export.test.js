import assert from "node:assert/strict";
import { test } from "node:test";
import { assistant, call, message, openExport, result, text, texts, user } from "./harness.js";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const BRANCHED = [
  user("Pick a parser"),
  assistant("Which kind?"),
  user("Try regex"),
  assistant({ type: "thinking", thinking: "Nested (quotes) will hurt" }, "Regex it is"),
  { type: "label", targetId: "e2", label: "dead end" },
  { ...user("Try a state machine"), parentId: "e1" },
  assistant("States it is"),
];

async function expand(page, selector) {
  await page.locator(`${selector} > summary`).click();
  await page.locator(`${selector} > .body`).waitFor();
}

test("the heading totals every branch", async (t) => {
  const usage = { input: 500, output: 250, cacheRead: 1500, cacheWrite: 0, cost: { total: 0.25 } };
  const reply = (model) => ({ ...message("assistant", { content: [text("Hi")], model, usage }), parentId: "e0" });
  const page = await openExport(t, [user("Hello"), reply("small"), reply("large")], {
    timezoneId: "UTC",
    locale: "en-GB",
  });
  assert.equal(await page.title(), "Stream the importer");
  const facts = ["/src/api", "14 May 2026, 10:12", "small, large", "4K in (75% cached), 500 out", "$0.50"];
  assert.deepEqual(await texts(page, "#facts dd"), facts);
});

test("the last branch shows first, and a click in the tree shows another", async (t) => {
  const page = await openExport(t, BRANCHED);
  const shown = () => texts(page, ".entry > .markdown");
  assert.deepEqual(await shown(), ["Pick a parser", "Which kind?", "Try a state machine", "States it is"]);
  await page.locator("#tree .row", { hasText: "dead end" }).click();
  assert.deepEqual(await shown(), ["Pick a parser", "Which kind?", "Try regex", "Regex it is"]);
  assert.deepEqual(await texts(page, "#tree .elsewhere"), ["Try a state machine", "States it is"]);
});

test("search reaches folded text on another branch", async (t) => {
  const page = await openExport(t, BRANCHED);
  await page.keyboard.type("/(QUOTES");
  assert.deepEqual(await texts(page, "#matches p"), ["1 match"]);
  await page.keyboard.press("Enter");
  assert.ok(await page.locator(".body", { hasText: "Nested (quotes) will hurt" }).isVisible());
  assert.equal(await page.evaluate(() => String([...CSS.highlights.get("match")][0])), "(quotes");
  await page.fill("#search", "");
  assert.ok(await page.locator("#tree").isVisible());
});

test("tool calls meet their results in both log shapes, even when ids repeat", async (t) => {
  const page = await openExport(t, [
    assistant({ type: "tool_use", id: "t", name: "read", input: { path: "src/importer.ts" } }),
    user({ type: "tool_result", tool_use_id: "t", content: [text("const rows = 1")] }),
    assistant(call("t", "bash", { command: "make" }), call("u", "grep", { pattern: "TODO" })),
    result("t", "\x1b[31mno rule\x1b[0m", { isError: true }),
  ]);
  assert.deepEqual(await texts(page, "summary"), ["readsrc/importer.ts", "bashmakefailed", "grepTODOno result"]);
  assert.equal(await page.locator(".entry.user, .body").count(), 0);
  await expand(page, ".tool:has-text('importer')");
  await expand(page, ".failed");
  assert.deepEqual(await texts(page, ".body > pre"), ["const rows = 1", "no rule"]);
  assert.deepEqual(await texts(page, ".syntax-keyword"), ["const"]);
});

for (const [form, diff] of Object.entries({
  unified: "--- a/a.rs\n+++ b/a.rs\n@@ -11,2 +11,2 @@\n start();\n-let old = sum(1, b);\n+let new = sum(2, b);\n",
  numbered: " 11|start();\n-12|let old = sum(1, b);\n+12|let new = sum(2, b);",
})) {
  test(`a ${form} diff has line numbers and word marks`, async (t) => {
    const edit = [assistant(call("t", "edit", { path: "a.rs" })), result("t", "ok", { details: { diff } })];
    const page = await openExport(t, edit);
    assert.deepEqual(await texts(page, ".status"), ["+1 −1"]);
    assert.deepEqual(await texts(page, ".diff > :not(.heading) .gutter"), ["11", "12", "12"]);
    assert.deepEqual(await texts(page, ".diff :is(del, ins)"), ["old", "1", "new", "2"]);
  });
}

test("summaries, images and the user's own commands show; notes for the model do not", async (t) => {
  const page = await openExport(t, [
    user("Look", { type: "image", mimeType: "image/png", data: PIXEL }),
    message("bashExecution", { command: "false", output: "", exitCode: 1 }),
    { type: "custom_message", customType: "reminder", content: "unseen", display: false },
    { type: "from_the_future" },
    { type: "branch_summary", fromId: "e0", summary: "Tried regex" },
    { type: "compaction", summary: "So far", firstKeptEntryId: "e0", tokensBefore: 48211 },
    message("assistant", { content: [], stopReason: "error", errorMessage: "Overloaded" }),
  ]);
  const cards = ["You ranfalseexit 1", "Abandoned branchTried regex", "CompactedSo farfrom 48.2K tokens"];
  assert.deepEqual(await texts(page, "summary"), cards);
  assert.deepEqual(await texts(page, ".ending"), ["Overloaded"]);
  assert.equal(await page.locator("img").evaluate((img) => img.decode().then(() => img.naturalWidth)), 1);
});

test("Markdown becomes the elements it names", async (t) => {
  const cases = [
    ["# A *b*", "<h2>A <em>b</em></h2>"],
    ["**a *b*** ~~c~~ ``d`e``", "<p><strong>a <em>b</em></strong> <s>c</s> <code>d`e</code></p>"],
    ["snake_case_name, 2 * 3 * 4, \\*a\\*, a[0]", "<p>snake_case_name, 2 * 3 * 4, *a*, a[0]</p>"],
    ["3. a\r\n   - [x] b\r\n4. c", '<ol start="3"><li><p>a</p><ul><li><p>☑ b</p></li></ul></li><li><p>c</p></li></ol>'],
    ["> a\n\n---", "<blockquote><p>a</p></blockquote><hr>"],
    ["```py\nx # *y*", '<pre><small>py</small><code>x <span class="syntax-comment"># *y*</span></code></pre>'],
    [
      "a | b\n-|-:\n`c\\|d` | e | f",
      '<div class="table"><table><thead><tr><th>a</th><th class="right">b</th></tr></thead>' +
        '<tbody><tr><td><code>c|d</code></td><td class="right">e | f</td></tr></tbody></table></div>',
    ],
  ];
  const page = await openExport(
    t,
    cases.map(([source]) => assistant(source)),
  );
  const built = await page.locator(".markdown").evaluateAll((nodes) => nodes.map((node) => node.innerHTML));
  assert.deepEqual(
    built,
    cases.map(([, html]) => html),
  );
});

test("markup stays text, and only web addresses become links", async (t) => {
  const markup = '</script><!-- <img id="planted" src="x"> /*DATA*/ $&';
  const entries = [
    user(markup),
    assistant(call("t", markup, { [markup]: markup })),
    result("t", markup, { details: { diff: `+${markup}` } }),
    { type: "label", targetId: "e0", label: markup },
    assistant("[a](javascript:void(0)) [b](//localhost) ![c](http://localhost/c.png) (see https://localhost/d_(e))."),
  ];
  const page = await openExport(t, entries, { header: { title: markup, cwd: markup } });
  await expand(page, ".plain");
  assert.equal(await page.locator("#planted, img").count(), 0);
  for (const place of ["h1", ".entry .label", ".line", ".arguments dt", ".body > pre"]) {
    assert.deepEqual(await texts(page, place), [markup], place);
  }
  const links = await page.locator("a").evaluateAll((nodes) => nodes.map((node) => node.href));
  assert.deepEqual(links, ["http://localhost/c.png", "https://localhost/d_(e)"]);
});

test("random Markdown loses no word", async (t) => {
  const pieces = [
    "*",
    "**",
    "***",
    "_",
    "~~",
    "`",
    "[",
    "]",
    "(",
    ")",
    "\n",
    "\n\n",
    " ",
    "\n- ",
    "\n> ",
    "|",
    "\\",
    "W",
  ];
  let seed = 1;
  const piece = () => {
    seed = (seed * 48271) % 2147483647;
    return pieces[seed % pieces.length];
  };
  const sources = Array.from({ length: 250 }, () => `W${Array.from({ length: 60 }, piece).join("")}`);
  const page = await openExport(
    t,
    sources.map((source) => assistant(source)),
  );
  const words = (source) => source.split("W").length;
  assert.deepEqual((await texts(page, ".markdown")).map(words), sources.map(words));
});

test("pathological Markdown renders to its end", async (t) => {
  const runs = ["[", "[a](", "*a ", "> ", "- ", "a~", " ", "|-", "\\"].map((unit) => `${unit.repeat(50_000)}x`);
  const code = ["/* ", '"\\', "a"].map((unit) => `\`\`\`js\n${unit.repeat(30_000)}\n\`\`\``);
  const sources = [...runs, ...code, `${"*a ".repeat(20_000)}${"b* ".repeat(20_000)}`];
  const page = await openExport(
    t,
    sources.map((source) => assistant(`${source}\n\nThe end`)),
  );
  assert.deepEqual(await texts(page, ".markdown > p:last-child"), Array(sources.length).fill("The end"));
});

test("of 10,000 entries only those near the screen are built, and all can be reached", async (t) => {
  const page = await openExport(
    t,
    Array.from({ length: 10_000 }, (_, at) => (at % 2 ? assistant : user)(`Turn ${at}.`)),
  );
  await page.fill("#search", "turn 7777.");
  await page.keyboard.press("Enter");
  const { y } = await page.locator(".entry", { hasText: "Turn 7777." }).boundingBox();
  assert.ok(y >= 0 && y < page.viewportSize().height);
  await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
  await page.locator(".entry", { hasText: "Turn 9999." }).waitFor();
  assert.ok((await page.locator(".entry").count()) < 500);
});

test("on a phone nothing overflows, and the tree opens from a button", async (t) => {
  const wide = assistant(
    `${"w".repeat(300)}\n\`\`\`\n${"w".repeat(300)}\n\`\`\``,
    call("t", "bash", { command: "w".repeat(300) }),
  );
  const page = await openExport(t, [...BRANCHED, wide], { viewport: { width: 360, height: 700 } });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  await page.click("#menu");
  await page.locator("#tree .row", { hasText: "Try regex" }).click();
  assert.ok(await page.locator("#tree").isHidden());
  assert.ok(await page.locator(".entry", { hasText: "Regex it is" }).isVisible());
});

test("the theme follows the system until it is switched", async (t) => {
  const page = await openExport(t, [user("Hello")], { colorScheme: "dark" });
  const red = () => page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]));
  assert.ok((await red()) < 50);
  await page.click("#theme");
  assert.ok((await red()) > 200);
});

test("a log without dates, usage or models in its replies still has a heading and a tree", async (t) => {
  const entries = [
    user("Refactor"),
    assistant("Reading"),
    { type: "model_change", model: "anthropic/claude-opus" },
    { type: "label", parentId: "e1", targetId: "e0", label: "before" },
    { type: "compaction", summary: "So far", firstKeptEntryId: "e1", tokensBefore: 9 },
  ];
  const page = await openExport(
    t,
    entries.map((entry) => ({ ...entry, timestamp: "…" })),
  );
  assert.equal((await texts(page, "#facts dd")).at(-1), "anthropic/claude-opus");
  assert.deepEqual(await texts(page, "#tree .row"), [
    "beforeRefactor",
    "Model: anthropic/claude-opus",
    "Compacted: So far",
  ]);
});
