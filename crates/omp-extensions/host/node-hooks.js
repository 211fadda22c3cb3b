// Gives Node what Bun has built in: TypeScript, imports without endings, and JSON imports.

import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import * as nodeModule from "node:module";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { SCOPES, STAND_INS } from "./pi/index.js";

let transpiler = "";

export function initialize(data) {
  transpiler = data.transpiler;
}

function firstFile(url) {
  const endings = [".ts", ".js", "/index.ts", "/index.js"];
  const candidates = [url.replace(/\.(m?)js$/, ".$1ts"), ...endings.map((ending) => url.replace(/\/$/, "") + ending)];
  return candidates.find((candidate) => existsSync(new URL(candidate)) && statSync(new URL(candidate)).isFile());
}

export async function resolve(specifier, context, next) {
  const [scope, ...rest] = specifier.split("/");
  const standIn = SCOPES.includes(scope) && STAND_INS[rest.join("/")];
  if (standIn) return { url: new URL(standIn, import.meta.url).href, shortCircuit: true };
  try {
    return await next(specifier, context);
  } catch (error) {
    const base = specifier.startsWith(".") ? context.parentURL : new URL("fallback/", import.meta.url);
    const url = firstFile(new URL(specifier, base).href);
    if (!url) throw error;
    return { url, shortCircuit: true };
  }
}

function transpile(source, filename) {
  if (existsSync(transpiler)) {
    const { transformSync } = nodeModule.createRequire(import.meta.url)(transpiler);
    return transformSync(source, { mode: "transform", filename, transform: { verbatimModuleSyntax: false } }).code;
  }
  const { stripTypeScriptTypes } = /** @type {any} */ (nodeModule);
  if (!stripTypeScriptTypes)
    throw new Error(`Node ${process.versions.node} cannot read TypeScript. Run \`omp setup js\``);
  try {
    return stripTypeScriptTypes(source, { mode: "transform" });
  } catch (error) {
    throw new Error(`${error.message}. If the file is valid TypeScript, run \`omp setup js\``);
  }
}

/** Loading the transpiler takes longer than all else, so its output is kept. */
function compiled(path) {
  const source = readFileSync(path, "utf8");
  const name = createHash("sha256")
    .update(`${existsSync(transpiler)}${source}`)
    .digest("hex");
  const kept = fileURLToPath(new URL(`compiled/${name}.js`, import.meta.url));
  if (existsSync(kept)) return readFileSync(kept, "utf8");
  const code = transpile(source, path);
  mkdirSync(dirname(kept), { recursive: true });
  writeFileSync(`${kept}.${process.pid}`, code);
  renameSync(`${kept}.${process.pid}`, kept);
  return code;
}

/** Declares the CommonJS names that the code uses, on its first line so that line numbers stay. */
function withCommonJsNames(code, path) {
  const values = {
    __filename: JSON.stringify(path),
    __dirname: JSON.stringify(dirname(path)),
    require: '(await import("node:module")).createRequire(import.meta.url)',
  };
  const declares = (name) => new RegExp(`(const|let|var|function)\\s+${name}\\b`).test(code);
  const used = Object.keys(values).filter((name) => code.includes(name) && !declares(name));
  return used.map((name) => `const ${name} = ${values[name]};`).join("") + code.replace(/^#!.*/, "");
}

export async function load(url, context, next) {
  const path = url.startsWith("file:") ? fileURLToPath(url) : "";
  const module = (source) => ({ format: "module", source, shortCircuit: true });
  if (/\.m?ts$/.test(path)) return module(withCommonJsNames(compiled(path), path));
  if (path.endsWith(".json")) return module(`export default ${readFileSync(path, "utf8")}`);
  if (context.importAttributes?.type === "text")
    return module(`export default ${JSON.stringify(readFileSync(path, "utf8"))}`);
  return next(url, context);
}
