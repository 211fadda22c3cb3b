// The theme of omp's terminal interface. Outside it, text stays plain.

import { askNow } from "../channel.js";

/** @type {{size?: [number, number], theme: string, colors: Record<string, string>} | undefined} */
let known;

/** The terminal's size and colours. */
export function look() {
  known ??= askNow("look");
  return known;
}

export function forgetLook() {
  known = undefined;
}

/** Styles text, and takes the style up again where the text itself ends it. */
export function paint(open, close, text) {
  if (!open || !look().size) return String(text);
  return `\x1b[${open}m${String(text).replaceAll(`\x1b[${close}m`, `\x1b[${open}m`)}\x1b[${close}m`;
}

const foreground = (token) => look().colors[token];
const background = (token) => foreground(token)?.replace(/^3/, "4").replace(/^9/, "10");
const box = { topLeft: "╭", topRight: "╮", bottomLeft: "╰", bottomRight: "╯", horizontal: "─", vertical: "│" };

export const attributes = {
  bold: (text) => paint(1, 22, text),
  dim: (text) => paint(2, 22, text),
  italic: (text) => paint(3, 23, text),
  underline: (text) => paint(4, 24, text),
  inverse: (text) => paint(7, 27, text),
  strikethrough: (text) => paint(9, 29, text),
};

export const theme = {
  get name() {
    return look().theme;
  },
  fg: (token, text) => paint(foreground(token), 39, text),
  bg: (token, text) => paint(background(token), 49, text),
  getFgAnsi: (token) => `\x1b[${foreground(token) ?? 39}m`,
  getBgAnsi: (token) => `\x1b[${background(token) ?? 49}m`,
  ...attributes,
  status: { success: "✓", error: "✗", warning: "!", info: "i", pending: "○", running: "●" },
  nav: { cursor: "›" },
  sep: { dot: " · " },
  boxRound: box,
  boxSharp: { ...box, topLeft: "┌", topRight: "┐", bottomLeft: "└", bottomRight: "┘" },
  spinnerFrames: [..."⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"],
};

const inColor = (token) => (text) => theme.fg(token, text);

export const getSelectListTheme = () => ({
  selectedPrefix: inColor("accent"),
  selectedText: inColor("accent"),
  description: inColor("muted"),
  scrollInfo: inColor("muted"),
  noMatch: inColor("muted"),
});

export const getSettingsListTheme = () => ({
  label: (text, selected) => theme.fg(selected ? "accent" : "text", text),
  value: (text, selected) => theme.fg(selected ? "accent" : "muted", text),
  description: inColor("dim"),
  hint: inColor("dim"),
  cursor: theme.fg("accent", "› "),
});

export const getMarkdownTheme = () => ({
  ...attributes,
  heading: inColor("mdHeading"),
  link: inColor("mdLink"),
  code: inColor("mdCode"),
  codeBlock: inColor("mdCodeBlock"),
  quote: inColor("mdQuote"),
  listBullet: inColor("mdListBullet"),
});
