// The packages of omp and pi that we stand in for, under each scope that they have been published in.

export const SCOPES = ["@oh-my-pi", "@mariozechner", "@earendil-works"];

const AGENT_PATHS = [
  "extensibility/extensions",
  "extensibility/hooks",
  "extensibility/plugins",
  "extensibility/plugins/loader",
  "hooks",
  "config/model-registry",
  "config/settings",
];

/** @type {Record<string, string>} */
export const STAND_INS = {
  "pi-coding-agent": "pi/coding-agent.js",
  ...Object.fromEntries(AGENT_PATHS.map((path) => [`pi-coding-agent/${path}`, "pi/coding-agent.js"])),
  "pi-agent-core": "pi/ai.js",
  "pi-ai": "pi/ai.js",
  "pi-ai/compat": "pi/ai.js",
  "pi-tui": "pi/tui.js",
  "pi-utils": "pi/utils.js",
  "pi-utils/chalk": "pi/chalk.js",
  omptype: "schema/arktype.js",
};
