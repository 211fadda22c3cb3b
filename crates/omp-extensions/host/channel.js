// Lines of JSON on two inherited sockets. omp writes to `down`. Everything that we say goes out on `up`, with
// blocking writes: it arrives in order and even if the process hangs next, and a getter can wait there for its answer.

import { readSync, writeSync } from "node:fs";

const [down, up] = process.argv.splice(2).map(Number);
const NEWLINE = 10;
/** The id of a request whose answer comes back on `up`. */
const BLOCKING = 0;
/** @type {Map<number, {resolve: (value: any) => void, reject: (error: Error) => void}>} */
const waiting = new Map();
/** @type {Map<number, AbortController>} */
const running = new Map();
let lastId = 0;

function send(message) {
  let line = JSON.stringify(message, (_, value) => (typeof value === "bigint" ? String(value) : value));
  // Half of a surrogate pair, as `slice` leaves them, is not valid text.
  if (/\\ud[89a-f]/.test(line)) {
    line = JSON.stringify(JSON.parse(line), (_, value) => (typeof value === "string" ? value.toWellFormed() : value));
  }
  const bytes = Buffer.from(`${line}\n`);
  for (let sent = 0; sent < bytes.length; ) sent += writeSync(up, bytes, sent);
}

/** Tells omp something that needs no answer. */
export function tell(method, params = {}) {
  send({ method, params });
}

/**
 * Asks omp. Aborting `signal` withdraws the question, which then has no answer.
 * @param {string} method
 * @param {object} [params]
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function ask(method, params = {}, signal) {
  if (signal?.aborted) return undefined;
  const id = ++lastId;
  const withdraw = () => tell("withdraw", { id });
  send({ id, method, params });
  signal?.addEventListener("abort", withdraw);
  try {
    return await new Promise((resolve, reject) => waiting.set(id, { resolve, reject }));
  } finally {
    waiting.delete(id);
    signal?.removeEventListener("abort", withdraw);
  }
}

const scratch = Buffer.allocUnsafe(1 << 16);

/** Asks omp and blocks until it has answered. */
export function askNow(method, params = {}) {
  send({ id: BLOCKING, method, params });
  const chunks = [];
  while (chunks.at(-1)?.at(-1) !== NEWLINE) {
    try {
      const size = readSync(up, scratch, 0, scratch.length, null);
      if (size === 0) throw new Error("omp has ended");
      chunks.push(Buffer.from(scratch.subarray(0, size)));
    } catch (error) {
      if (error.code !== "EINTR") throw error;
    }
  }
  const { result, error } = JSON.parse(Buffer.concat(chunks).toString());
  if (error) throw new Error(error);
  return result ?? undefined;
}

async function dispatch({ id, method, params, reply, result, error }, methods) {
  if (reply) {
    const asker = waiting.get(reply);
    return error ? asker?.reject(new Error(error)) : asker?.resolve(result ?? undefined);
  }
  if (method === "withdraw") return running.get(params.id)?.abort();
  if (!id) return methods[method](params);
  const controller = new AbortController();
  running.set(id, controller);
  try {
    send({ reply: id, result: await methods[method](params, controller.signal) });
  } catch (failure) {
    send({ reply: id, error: String(failure?.message || failure) });
  } finally {
    running.delete(id);
  }
}

/**
 * Serves omp's requests until it hangs up.
 * @param {Record<string, (params: any, signal?: AbortSignal) => any>} methods
 */
export async function serve(methods) {
  const input = globalThis.Bun?.file(down).stream() ?? new (await import("node:net")).Socket({ fd: down });
  const decoder = new TextDecoder();
  let rest = "";
  for await (const chunk of input) {
    const lines = decoder.decode(chunk, { stream: true }).split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop();
    for (const [index, line] of lines.entries()) {
      // All handlers of one event start before those of the next.
      if (index > 0) await new Promise(setImmediate);
      dispatch(JSON.parse(line), methods);
    }
  }
}
