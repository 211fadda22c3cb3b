// The process in which extensions run: what omp can ask of it.

import { loadModule, share } from "./api.js";
import { serve } from "./channel.js";
import { commandContext, createContext } from "./context.js";
import { emit } from "./events.js";
import { contain, describe, enter, exit, guardProcess } from "./isolation.js";
import { prepareImports } from "./loader.js";
import { finishLoading, registry, setup } from "./registry.js";
import { press, refresh, renderOnce } from "./screen.js";
import { runTool } from "./tools.js";
import { theme } from "./tui/theme.js";

function find(table, name) {
  if (!table.has(name)) throw new Error(`No extension provides ${name} any more`);
  return table.get(name);
}

guardProcess();
await serve({
  async load(params) {
    Object.assign(setup, params);
    // We start elsewhere, because Bun runs what a bunfig.toml in its first folder names, trusted or not.
    process.chdir(setup.cwd);
    await prepareImports();
    for (const module of setup.modules) if (module.kind !== "share") await loadModule(module);
    finishLoading();
    return setup.flags;
  },
  event: emit,
  tool: (call, signal) => runTool(find(registry.tools, call.name), call, signal),
  async command({ name, args }) {
    const { owner, run } = find(registry.commands, name);
    try {
      return await enter(owner, () => run(args, commandContext(owner)));
    } catch (error) {
      throw new Error(`Extension ${owner.label}: /${name} failed: ${describe(error)}`);
    }
  },
  async complete({ name, prefix }) {
    const { owner, complete } = find(registry.commands, name);
    const items = await contain(owner, `completing /${name}`, () => complete?.(prefix));
    return (items ?? []).map((item) => [String(item.value), item.description ?? ""]);
  },
  shortcut({ key }) {
    const { owner, run } = find(registry.shortcuts, key);
    return contain(owner, `the shortcut ${key}`, async () => void (await run(createContext(owner))));
  },
  renderMessage({ message, expanded, width }) {
    const { owner, render } = find(registry.renderers, message.customType);
    // Text is stored as blocks, but renderers expect it as it was sent.
    const content = message.content.length === 1 ? (message.content[0].text ?? message.content) : message.content;
    return renderOnce(owner, width, () => render({ ...message, role: "custom", content }, { expanded }, theme));
  },
  renderThinking({ text, width }) {
    const context = { text, contentIndex: 0, thinkingIndex: 0, requestRender() {} };
    const renderers = [...registry.thinkingRenderers.values()];
    return renderers.flatMap(({ owner, render }) => renderOnce(owner, width, () => render(context, theme)) ?? []);
  },
  renderTool({ name, args, result, expanded, width }) {
    const { owner, definition } = find(registry.tools, name);
    const options = { expanded, isPartial: false };
    // omp passes (args, options, theme) and pi (args, theme, context), so the second argument is both.
    const both = Object.assign(Object.create(theme), options);
    const context = Object.assign(Object.create(theme), options, { args, state: {} });
    return {
      call: renderOnce(owner, width, () => definition.renderCall?.(args, both, context)),
      result: result && renderOnce(owner, width, () => definition.renderResult?.(result, options, theme, args)),
    };
  },
  key: ({ data }) => press(data),
  refresh,
  share,
  ping() {},
  quit: () => exit(0),
});
exit(0);
