// Makes the packages that extensions import resolve to our stand-ins.

import { SCOPES, STAND_INS } from "./pi/index.js";
import { setup } from "./registry.js";

export async function prepareImports() {
  // Bun has read the path to `fallback/`; what extensions start should not inherit it.
  process.env.NODE_PATH = process.env.NODE_PATH?.split(":").slice(0, -1).join(":") ?? "";
  if (!process.env.NODE_PATH) delete process.env.NODE_PATH;
  if (globalThis.Bun) {
    const { require } = /** @type {any} */ (import.meta);
    const define = (build) => {
      for (const [name, file] of Object.entries(STAND_INS)) {
        const load = () => ({ loader: "object", exports: require(`./${file}`) });
        for (const scope of SCOPES) build.module(`${scope}/${name}`, load);
      }
    };
    return globalThis.Bun.plugin({ name: "omp", setup: define });
  }
  const { register } = await import("node:module");
  if (!register)
    throw new Error(
      `Extensions need Bun, or Node 20.6 or later; this is Node ${process.versions.node}. Run \`omp setup js\``,
    );
  register("./node-hooks.js", import.meta.url, { data: { transpiler: setup.transpiler } });
}
