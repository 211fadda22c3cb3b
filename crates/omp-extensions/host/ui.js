// `ctx.ui`.

import { ask, askNow, tell } from "./channel.js";
import { patiently, warn } from "./isolation.js";
import { refresh, setWidget, showCustom } from "./screen.js";
import { state } from "./session.js";
import { stripAnsi } from "./tui/text.js";
import { theme } from "./tui/theme.js";

const UNSUPPORTED = [
  "addAutocompleteProvider",
  "onTerminalInput",
  "setEditorComponent",
  "setFooter",
  "setHeader",
  "setHiddenThinkingLabel",
  "setToolsExpanded",
  "setWorkingIndicator",
  "setWorkingVisible",
];

/** @param {{signal?: AbortSignal, timeout?: number, onTimeout?: () => void}} [options] */
async function dialog(method, params, options) {
  const timeout = options?.timeout > 0 ? AbortSignal.timeout(options.timeout) : undefined;
  const signal = AbortSignal.any([options?.signal, timeout].filter(Boolean));
  const answer = await patiently(ask(method, params, signal));
  if (answer === undefined && timeout?.aborted) options.onTimeout?.();
  return answer;
}

/** @param {import("./registry.js").Extension} owner */
export function createUi(owner) {
  // Outside a terminal these have nothing to act on, in any omp.
  const unsupported = (name) => () => {
    if (state().mode === "tui") warn(owner, `ctx.ui.${name} is not supported by this omp`);
    return () => {};
  };
  return {
    async select(title, items, options) {
      const choices = items.map((item) => [String(item.label ?? item), item.description ?? ""]);
      return choices[await dialog("select", { title, choices, initial: options?.initialIndex }, options)]?.[0];
    },
    confirm: async (title, body, options) => (await dialog("confirm", { title, body }, options)) ?? false,
    input: (title, placeholder, options) => dialog("input", { title, placeholder }, options),
    editor: (title, text, options) => dialog("editor", { title, text }, options),
    notify(message, level) {
      tell("notify", { message: stripAnsi(String(message)), level });
    },
    setStatus: (key, text) => tell("setStatus", { key, text: text ? stripAnsi(String(text)) : undefined }),
    setTitle: (title) => tell("setTitle", { text: stripAnsi(title) }),
    setWorkingMessage: (text) => tell("setWorkingMessage", { text: text && stripAnsi(text) }),
    setEditorText: (text) => tell("setDraft", { text }),
    getEditorText: () => askNow("draft"),
    pasteToEditor: (text) => tell("setDraft", { text: askNow("draft") + text }),
    getToolsExpanded: () => false,
    setWidget: (key, content, options) => setWidget(owner, key, content, options?.placement),
    async custom(factory, options) {
      if (askNow("look").size) return patiently(showCustom(owner, factory, options));
      if (state().hasUI) warn(owner, "ctx.ui.custom needs omp's terminal interface");
    },
    theme,
    getAllThemes: () => askNow("themes").map((name) => ({ name, path: undefined })),
    getTheme: (name) => (askNow("themes").includes(name) ? { name } : undefined),
    setTheme(chosen) {
      try {
        askNow("setTheme", { name: chosen.name ?? chosen });
        refresh();
        return { success: true };
      } catch (error) {
        return { success: false, error: error.message };
      }
    },
    ...Object.fromEntries(UNSUPPORTED.map((name) => [name, unsupported(name)])),
  };
}
