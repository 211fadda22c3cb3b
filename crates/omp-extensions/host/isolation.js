// Keeps one extension's faults from the others, and puts its name to them.

import { dirname } from "node:path";
import { tell } from "./channel.js";
import { setup } from "./registry.js";
import { stripAnsi } from "./tui/text.js";

/** How long loading or a handler may take, not counting the time that a dialog is open. */
const DEADLINE_SECONDS = 30;

export const exit = process.exit.bind(process);
const said = new Set();
/** @type {import("./registry.js").Extension | undefined} */
let current;
let openDialogs = 0;

/** Runs an extension's code. omp learns whose turn it is, to name it should the process hang or die. */
export function enter(owner, run) {
  if (owner !== current) tell("enter", { label: owner.label });
  current = owner;
  return run();
}

/** The extension that a stack trace leads to, else the one that ran last. */
export function culprit(stack = new Error().stack) {
  const inFolder = ({ path }) => String(stack).includes(`${dirname(path)}/`);
  const named = setup.modules.find(({ path }) => String(stack).includes(path));
  return named ?? (current && inFolder(current) ? current : setup.modules.find(inFolder)) ?? current;
}

/** Says something about an extension, once. */
export function warn(owner, text, level = "warning") {
  const message = `Extension ${owner?.label ?? "host"}: ${stripAnsi(text)}`;
  if (said.has(message) || said.size >= 1000) return;
  said.add(message);
  tell("notify", { level, message });
}

export function describe(error) {
  const { message, position } = error?.errors?.[0] ?? error ?? {};
  return `${message || error}${position?.line > 0 ? ` (${position.file}:${position.line})` : ""}`;
}

export const logger = Object.fromEntries(
  ["debug", "info", "warn", "error"].map((level) => {
    const print = console.error;
    return [level, (...values) => print(new Date().toISOString(), level, ...values)];
  }),
);

export function report(owner, doing, error) {
  logger.error(owner?.label, error);
  warn(owner, `${doing} failed: ${describe(error)}`, "error");
}

/** Runs a callback whose failure concerns nobody else. */
export function contain(owner, doing, run) {
  try {
    const result = enter(owner, run);
    return result instanceof Promise ? result.catch((error) => report(owner, doing, error)) : result;
  } catch (error) {
    return report(owner, doing, error);
  }
}

export async function withinDeadline(work) {
  if (typeof work?.then !== "function") return work;
  let timer;
  const late = new Promise((_, reject) => {
    const check = () => openDialogs || reject(new Error(`it did not finish in ${DEADLINE_SECONDS} s`));
    timer = setInterval(check, DEADLINE_SECONDS * 1000);
  });
  return Promise.race([work, late]).finally(() => clearInterval(timer));
}

/** Stops the clock while a person or a model is being waited for. */
export function patiently(answer) {
  openDialogs++;
  return answer.finally(() => openDialogs--);
}

/**
 * Stands in for a function or class that omp does not have, so that importing it works and using it fails by name.
 * @returns {any}
 */
export function lacking(name) {
  const fail = () => {
    throw new Error(`${name} is not supported by this omp`);
  };
  const get = (target, key) => (typeof key === "symbol" || key in target || key === "then" ? target[key] : fail);
  return new Proxy(class {}, { apply: fail, construct: fail, get });
}

export function guardProcess() {
  process.exit = (code) => {
    throw new Error(`it called process.exit(${code ?? ""}), which an extension may not; use ctx.shutdown()`);
  };
  const stray = (error) => report(culprit(error?.stack), "background work", error);
  process.on("uncaughtException", stray).on("unhandledRejection", stray);
  for (const method of ["log", "info", "warn", "error", "debug"]) {
    const print = console[method];
    console[method] = (...values) => {
      warn(culprit(), `what it prints goes to ${setup.logFile}`, "info");
      print(...values);
    };
  }
}
