// Runs cells of JavaScript for omp's eval tool, on Bun or Node. The protocol is that of kernel.py.

const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const readline = require("node:readline");
const util = require("node:util");
const vm = require("node:vm");

const CHANNEL = 3;
const RUNTIME_FRAME = /node:|internal:|evalmachine|runInThisContext|new Promise/;
const calls = new Map();
let nextCall = 0;
let interrupt = () => {};

function send(message) {
  const text = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);
  fs.writeFileSync(CHANNEL, `${JSON.stringify(message, text)}\n`);
}

function callTool(name, args = {}) {
  return new Promise((resolve, reject) => {
    const id = nextCall++;
    send({ type: "call", id, name, args });
    calls.set(id, { resolve, reject });
  });
}

function display(value) {
  const isImage =
    value instanceof Uint8Array && /^(89504e47|ffd8ff)/.test(Buffer.from(value.slice(0, 4)).toString("hex"));
  if (isImage) send({ type: "image", data: Buffer.from(value).toString("base64") });
  else console.log(util.inspect(value, { depth: 4 }));
}

async function read(file, offset = 1, limit = Infinity) {
  const text = file.includes("://") ? await callTool("read", { path: file }) : await fs.promises.readFile(file, "utf8");
  const lines = text.replace(/^\uFEFF/, "").split(/(?<=\n)/);
  return lines
    .slice(Math.max(offset, 1) - 1)
    .slice(0, limit)
    .join("");
}

const write = (file, content) => callTool("write", { path: file.includes("://") ? file : path.resolve(file), content });
const cellFile = path.join(process.cwd(), "cell.js");
// Without the exception for `then`, awaiting or returning `tool` would call a tool of that name.
const tool = new Proxy({}, { get: (_, name) => (name === "then" ? undefined : (args) => callTool(name, args)) });
Object.assign(globalThis, { tool, display, read, write, print: console.log, require: createRequire(cellFile) });

// Both evaluators keep top-level declarations, allow top-level await, and give `{ value }`.
function isAboutReturn(error) {
  return (error?.errors ?? [error]).some((each) => /^(Illegal|Top-level) return/.test(each?.message));
}

function bunEvaluator() {
  const transpiler = new Bun.Transpiler({ loader: "ts", target: "bun", replMode: true, deadCodeElimination: false });
  const importModuleDynamically = (name) => import(Bun.resolveSync(name, process.cwd()));
  return (code) => {
    // As a script it would take a `return` and drop the value; as a module it is refused.
    try {
      if (/\breturn\b/.test(code)) new Bun.Transpiler({ loader: "ts" }).transformSync(`${code}\n;export {}`);
    } catch (error) {
      if (isAboutReturn(error)) throw error;
    }
    const options = { filename: cellFile, breakOnSigint: true, importModuleDynamically };
    return vm.runInThisContext(transpiler.transformSync(code), options);
  };
}

function nodeEvaluator() {
  const session = new (require("node:inspector").Session)();
  session.connect();
  const post = util.promisify(session.post).bind(session);
  const slot = "globalThis[Symbol.for('omp')]";
  const take = async ({ objectId, unserializableValue, value }) => {
    const { result } = await post("Runtime.evaluate", { expression: "globalThis" });
    const functionDeclaration = `value => { ${slot} = { value } }`;
    const argument = { objectId, unserializableValue, value };
    await post("Runtime.callFunctionOn", { objectId: result.objectId, functionDeclaration, arguments: [argument] });
    return globalThis[Symbol.for("omp")];
  };
  return async (expression) => {
    globalThis[Symbol.for("omp")] = () => post("Runtime.evaluate", { expression, replMode: true, objectGroup: "cell" });
    const { result, exceptionDetails } = await vm.runInThisContext(`${slot}()`, { breakOnSigint: true });
    const taken = await take(exceptionDetails?.exception ?? result);
    await post("Runtime.releaseObjectGroup", { objectGroup: "cell" });
    if (exceptionDetails) throw taken.value;
    return taken;
  };
}

const evaluateScript = process.versions.bun ? bunEvaluator() : nodeEvaluator();

/** A script cannot `return`, yet models write that. Only an early one needs a function, in which declarations end. */
async function evaluate(code) {
  const withoutLast = code.replace(/(^|\n|; *)return +([^{}\n;]+|\{.*\});?\s*$/, "$1;($2\n)");
  for (const attempt of new Set([code, withoutLast])) {
    try {
      return await evaluateScript(attempt);
    } catch (error) {
      if (!isAboutReturn(error)) throw error;
    }
  }
  return evaluateScript(`await (async () => {${code}\n})()`);
}

function describe(error) {
  const isOurs = (line) => /^\s+at /.test(line) && (line.includes(__filename) || RUNTIME_FRAME.test(line));
  return util
    .format(error)
    .split("\n")
    .filter((line) => !isOurs(line))
    .join("\n");
}

async function runCell(code) {
  const interrupted = new Promise((_, reject) => {
    interrupt = () => reject("Interrupted; work that the cell has started may go on.");
  });
  let error;
  try {
    const finished = (async () => (await evaluate(code))?.value)();
    const value = await Promise.race([finished, interrupted]);
    if (value !== undefined) display(value);
  } catch (thrown) {
    error = describe(thrown);
  }
  process.stdout.write("", () => send({ type: "done", error }));
}

// Node would queue what a full pipe does not take, and the two streams would lose their order.
for (const stream of [process.stdout, process.stderr]) stream._handle?.setBlocking?.(true);
process.on("SIGINT", () => interrupt());
process.on("uncaughtException", (error) => console.error(describe(error)));
process.on("unhandledRejection", (error) => console.error(describe(error)));

const lines = readline.createInterface({ input: fs.createReadStream("", { fd: CHANNEL }) });
lines.on("close", () => process.exit());
lines.on("line", (line) => {
  const { code, id, text, isError } = JSON.parse(line);
  if (code !== undefined) return runCell(code);
  const { resolve, reject } = calls.get(id);
  calls.delete(id);
  if (isError) reject(new Error(text));
  else resolve(text);
});
