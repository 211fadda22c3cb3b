/** @import { Frame, ProcessOptions } from "../types/index.js" */
import { spawn } from "node:child_process";
import { resolve } from "node:path";
import { FrameDecoder } from "./frames.js";

const KEPT_STDERR_CHARS = 4000;
/** How long omp may take to end before it is sent SIGTERM, and after that SIGKILL. */
const EXIT_GRACE_MS = 5000;

/** One `omp --mode rpc`. It keeps this process alive only while something waits for it. */
export class Connection {
  /** @type {(frame: Frame) => void} */
  onFrame = () => {};
  /** Resolves when omp has ended. */
  closed;
  #child;
  #requests = 0;
  #isClosing = false;
  #isBusy = false;
  #isHolding = true;
  /** @type {Error | undefined} */
  #failure;
  /** @type {Set<{ test: (frame: Frame) => boolean, resolve: (frame: Frame) => void, reject: (error: Error) => void }>} */
  #waiters = new Set();

  /**
   * @param {ProcessOptions} options
   * @param {string} cwd
   * @param {string[]} args
   */
  constructor({ bin, agentDir, env }, cwd, args) {
    const variables = { ...process.env, ...env };
    if (agentDir) variables.PI_CODING_AGENT_DIR = resolve(agentDir);
    const named = bin ?? (variables.OMP_BIN || "omp");
    const program = named.includes("/") ? resolve(named) : named;
    const child = spawn(program, ["--mode", "rpc", "--allow-home", ...args], { cwd, env: variables });
    this.#child = child;

    let stderr = "";
    child.stderr.setEncoding("utf8").on("data", (text) => {
      stderr = (stderr + text).slice(-KEPT_STDERR_CHARS);
    });
    const decoder = new FrameDecoder();
    child.stdout.setEncoding("utf8").on("data", (text) => {
      try {
        for (const frame of decoder.push(text)) this.#receive(frame);
      } catch (cause) {
        this.#fail(new Error(`${program} does not speak omp's RPC protocol: ${cause}`, { cause }));
        child.kill();
      }
    });
    // A write fails only when omp has ended, and its exit says why.
    child.stdin.on("error", () => {});
    this.closed = new Promise((done) => {
      child.on("error", (cause) => {
        const hint = "Put omp on PATH, or name it with OMP_BIN or the option `bin`.";
        done(this.#fail(new Error(`Cannot start ${program} in ${cwd}: ${cause.message}. ${hint}`, { cause })));
      });
      child.on("close", (code, signal) => {
        const why = this.#isClosing ? "The session is disposed." : `omp ended with ${signal ?? `code ${code}`}.`;
        done(this.#fail(new Error(`${why} ${stderr}`.trim())));
      });
    });
  }

  /** Waits until omp takes commands. */
  async open() {
    await this.next((frame) => frame.type === "ready");
    await this.request("negotiate_protocol", { protocolVersion: 2 });
  }

  /**
   * The next frame that passes `test`. Rejects if omp ends first.
   * @param {(frame: Frame) => boolean} test
   * @returns {Promise<Frame>}
   */
  next(test) {
    return new Promise((resolve, reject) => {
      if (this.#failure) return reject(this.#failure);
      this.#waiters.add({ test, resolve, reject });
      this.#holdProcess();
    });
  }

  /** @param {Frame} frame */
  send(frame) {
    const line = `${JSON.stringify(frame)}\n`;
    if (!this.#isClosing && !this.#failure) this.#child.stdin.write(line);
  }

  newId() {
    return String(++this.#requests);
  }

  /**
   * Sends a command, and returns the data of its response.
   * @param {string} type
   * @param {Frame} fields
   * @returns {Promise<Frame | undefined>}
   */
  async request(type, fields = {}, id = this.newId()) {
    this.send({ ...fields, id, type });
    const response = await this.next((frame) => frame.type === "response" && frame.id === id);
    if (!response.success) throw new Error(response.error);
    return response.data;
  }

  /** Whether the agent is working. */
  get isBusy() {
    return this.#isBusy;
  }

  async close() {
    if (!this.#isClosing) {
      // At the end of its input, omp would finish the run first.
      this.send({ type: "abort" });
      this.#isClosing = true;
      this.#child.stdin.end();
      this.#holdProcess();
    }
    const timers = [
      setTimeout(() => this.#child.kill("SIGTERM"), EXIT_GRACE_MS),
      setTimeout(() => this.#child.kill("SIGKILL"), 2 * EXIT_GRACE_MS),
    ];
    await this.closed;
    timers.forEach(clearTimeout);
  }

  /** @param {Frame} frame */
  #receive(frame) {
    if (frame.type === "agent_start" || frame.type === "agent_end") {
      this.#isBusy = frame.type === "agent_start" || frame.isTerminal === false;
    }
    this.onFrame(frame);
    for (const waiter of this.#waiters) {
      if (waiter.test(frame)) {
        this.#waiters.delete(waiter);
        waiter.resolve(frame);
      }
    }
    this.#holdProcess();
  }

  /** @param {Error} error */
  #fail(error) {
    this.#failure ??= error;
    this.#isBusy = false;
    for (const waiter of this.#waiters) waiter.reject(this.#failure);
    this.#waiters.clear();
  }

  #holdProcess() {
    const hold = this.#waiters.size > 0 || this.#isBusy || this.#isClosing;
    // Bun counts these calls, so each must have its partner.
    if (hold === this.#isHolding) return;
    this.#isHolding = hold;
    const method = hold ? "ref" : "unref";
    const child = this.#child;
    for (const handle of [child, child.stdin, child.stdout, child.stderr]) Reflect.get(handle, method)?.call(handle);
  }
}
