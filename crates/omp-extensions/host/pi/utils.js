// Stands in for `pi-utils`.

import { askNow } from "../channel.js";
import { setup } from "../registry.js";

export { logger } from "../isolation.js";

export const getAgentDir = () => setup.agentDir;
export const getProjectDir = () => setup.cwd;
export const isEnoent = (error) => error?.code === "ENOENT";
export const truncate = (text, length, mark = "…") =>
  text.length <= length ? text : text.slice(0, Math.max(0, length - mark.length)) + mark;

export function formatDuration(ms) {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)}s`;
  const minutes = Math.floor(ms / 60_000);
  return minutes < 60 ? `${minutes}m${Math.floor(ms / 1000) % 60}s` : `${Math.floor(minutes / 60)}h${minutes % 60}m`;
}

export function formatBytes(bytes) {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return power ? `${(bytes / 1024 ** power).toFixed(1)}${" KMG"[power]}B` : `${bytes}B`;
}

export function parseFrontmatter(content) {
  const text = content.replace(/^\ufeff/, "").replaceAll("\r\n", "\n");
  const [, yaml, body] = text.match(/^---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|$)(.*)$/s) ?? [];
  return { frontmatter: (yaml && askNow("parseYaml", { text: yaml })) || {}, body: body?.trim() ?? text };
}
