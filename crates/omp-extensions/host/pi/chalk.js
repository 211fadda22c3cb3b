// Stands in for `pi-utils/chalk`: the basic colours and attributes, which chain.

import { attributes, paint } from "../tui/theme.js";

const COLORS = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];
const STYLES = { ...attributes, gray: (text) => paint(90, 39, text) };
for (const [index, name] of COLORS.entries()) {
  STYLES[name] = (text) => paint(30 + index, 39, text);
  STYLES[`${name}Bright`] = (text) => paint(90 + index, 39, text);
  STYLES[`bg${name[0].toUpperCase()}${name.slice(1)}`] = (text) => paint(40 + index, 49, text);
}

function chain(style) {
  const get = (target, name) =>
    Object.hasOwn(STYLES, name) ? chain((text) => style(STYLES[name](text))) : target[name];
  return new Proxy((...parts) => style(parts.join(" ")), { get });
}

export default chain(String);
