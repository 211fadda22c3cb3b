// `pi.exec`.

import { setup } from "./registry.js";

/** Output past this many characters of either stream is dropped. */
const MAX_OUTPUT = 64 << 20;
const GRACE_MS = 1000;

/** The variables that come from `.env` files. Extensions read them; as in `bash`, commands do not get them. */
const fromFiles = new Map((process.env.OMP_DOTENV_NAMES ?? "").split("=").map((name) => [name, process.env[name]]));
delete process.env.OMP_DOTENV_NAMES;

const inherited = () =>
  Object.fromEntries(Object.entries(process.env).filter(([name, value]) => fromFiles.get(name) !== value));

/**
 * Runs a program without a shell. It never rejects: one that cannot start has the code 127.
 * @param {string} command
 * @param {string[]} [args]
 * @param {{cwd?: string, signal?: AbortSignal, timeout?: number, env?: Record<string, string>}} [options]
 * @returns {Promise<{stdout: string, stderr: string, code: number, killed: boolean}>}
 */
export async function exec(command, args = [], { cwd = setup.cwd, signal, timeout, env } = {}) {
  const { spawn } = await import("node:child_process");
  const result = { stdout: "", stderr: "", code: 1, killed: false };
  if (signal?.aborted) return { ...result, killed: true };
  const child = spawn(command, args, { cwd, env: { ...inherited(), ...env }, stdio: ["ignore", "pipe", "pipe"] });
  const timers = [];
  let kill;
  await new Promise((resolve) => {
    // What the program left running may hold its output open.
    const giveUp = () => timers.push(setTimeout(() => resolve(child.kill("SIGKILL")), GRACE_MS));
    kill = () => {
      result.killed = true;
      child.kill();
      giveUp();
    };
    signal?.addEventListener("abort", kill);
    if (timeout > 0) timers.push(setTimeout(kill, timeout));
    for (const stream of ["stdout", "stderr"]) {
      child[stream]?.setEncoding("utf8").on("data", (text) => {
        if (result[stream].length < MAX_OUTPUT) result[stream] += text;
      });
    }
    child.on("error", (error) => resolve(Object.assign(result, { code: 127, stderr: error.message })));
    child.on("close", resolve).on("exit", (code) => {
      result.code = code ?? 1;
      giveUp();
    });
  });
  timers.forEach(clearTimeout);
  signal?.removeEventListener("abort", kill);
  return result;
}
