// Stands in for `pi-coding-agent`. It is also `pi.pi`.

import { askNow } from "../channel.js";
import { lacking } from "../isolation.js";
import { getKeybindings } from "../tui/keys.js";
import { theme } from "../tui/theme.js";
import { textOf } from "./ai.js";

export { z } from "../schema/zod.js";
export { BorderedLoader, Container, DynamicBorder, Markdown, Spacer, Text } from "../tui/layout.js";
export { getMarkdownTheme, getSelectListTheme, getSettingsListTheme, theme } from "../tui/theme.js";
export { runSubprocess } from "./subagent.js";
export { formatBytes as formatSize, getAgentDir, logger, parseFrontmatter } from "./utils.js";

export const CONFIG_DIR_NAME = ".omp";
export const DEFAULT_MAX_LINES = 2000;
export const DEFAULT_MAX_BYTES = 50 * 1024;

export const settings = { get: (key) => askNow("setting", { key }), set: lacking("settings.set") };
/** What the user has set with `omp plugin config`, by the name of the plugin's package. */
export const getPluginSettings = async (name) => askNow("pluginSettings", { name });
/** Something to pass along; credentials stay with omp. */
export const discoverAuthStorage = async () => lacking("AuthStorage");
export const defineTool = (tool) => tool;
export const isToolCallEventType = (name, event) => event.toolName === name;
export const rawKeyHint = (key, description) => `${theme.fg("dim", key)} ${theme.fg("muted", description)}`;
export const keyHint = (action, description) => rawKeyHint(getKeybindings().getKeys(action).join("/"), description);

/** The messages as a model would get them. */
export const convertToLlm = (messages) => askNow("forModel", { messages });

export function serializeConversation(messages) {
  const calls = (content) => [content].flat().filter((block) => block?.type === "toolCall");
  const call = ({ name, arguments: args }) => `\n${name}(${JSON.stringify(args)})`;
  return messages
    .map(({ role, content }) => `[${role}]: ${textOf(content)}${calls(content).map(call).join("")}`)
    .join("\n\n");
}

function keepWithinLimits(text, { maxLines = DEFAULT_MAX_LINES, maxBytes = DEFAULT_MAX_BYTES } = {}, fromEnd = false) {
  const lines = text.split("\n");
  const kept = [];
  let room = maxBytes + 1;
  for (const line of fromEnd ? lines.toReversed() : lines) {
    room -= Buffer.byteLength(line) + 1;
    if (room < 0 || kept.length === maxLines) break;
    kept.push(line);
  }
  const partOfLine = () =>
    Buffer.from(text)
      .subarray(...(fromEnd ? [-maxBytes] : [0, maxBytes]))
      .toString();
  const content = kept.length ? (fromEnd ? kept.reverse() : kept).join("\n") : partOfLine();
  const truncated = kept.length < lines.length;
  return {
    content,
    truncated,
    truncatedBy: truncated ? (room < 0 ? "bytes" : "lines") : null,
    totalLines: lines.length,
    totalBytes: Buffer.byteLength(text),
    outputLines: kept.length || 1,
    outputBytes: Buffer.byteLength(content),
    maxLines,
    maxBytes,
  };
}

export const truncateHead = (text, limits) => keepWithinLimits(text, limits);
export const truncateTail = (text, limits) => keepWithinLimits(text, limits, true);

// These reach into the agent, which is not in this process.
export const createAgentSession = lacking("createAgentSession");
export const createBashTool = lacking("createBashTool");
export const createEditTool = lacking("createEditTool");
export const createReadTool = lacking("createReadTool");
export const createWriteTool = lacking("createWriteTool");
export const CustomEditor = lacking("CustomEditor");
export const DefaultResourceLoader = lacking("DefaultResourceLoader");
export const ModelRegistry = lacking("ModelRegistry");
export const SessionManager = lacking("SessionManager");
export const Settings = lacking("Settings");
export const SettingsManager = lacking("SettingsManager");
