// Components that only show something.

import { matchesKey } from "./keys.js";
import { padding, padToWidth, truncateToWidth, wrapTextWithAnsi } from "./text.js";
import { getMarkdownTheme, theme } from "./theme.js";

/** Puts a margin around the rows that `inner` makes, and paints the whole. */
function framed({ paddingX, paddingY, paint }, width, inner) {
  const rows = inner(Math.max(1, width - 2 * paddingX)).map((row) => padding(paddingX) + row);
  const margin = Array(rows.length ? paddingY : 0).fill("");
  return [...margin, ...rows, ...margin].map((row) => padToWidth(row, width)).map((row) => paint?.(row) ?? row);
}

export class Container {
  children = [];
  addChild(child) {
    this.children.push(child);
  }
  removeChild(child) {
    this.children = this.children.filter((it) => it !== child);
  }
  clear() {
    this.children = [];
  }
  invalidate() {
    for (const child of this.children) child.invalidate?.();
  }
  dispose() {
    for (const child of this.children) child.dispose?.();
  }
  render(width) {
    return this.children.flatMap((child) => child.render(width));
  }
}

export class Box extends Container {
  #frame;
  constructor(paddingX = 1, paddingY = 1, paint = undefined) {
    super();
    this.#frame = { paddingX, paddingY, paint };
  }
  setBgFn(paint) {
    this.#frame.paint = paint;
  }
  render(width) {
    return framed(this.#frame, width, (inner) => super.render(inner));
  }
}

export class Text {
  #frame;
  #text;
  constructor(text = "", paddingX = 1, paddingY = 1, paint = undefined) {
    this.#text = text;
    this.#frame = { paddingX, paddingY, paint };
  }
  getText() {
    return this.#text;
  }
  setText(text) {
    this.#text = text;
  }
  setCustomBgFn(paint) {
    this.#frame.paint = paint;
  }
  invalidate() {}
  layOut(text, width) {
    return text.trim() ? wrapTextWithAnsi(text, width) : [];
  }
  render(width) {
    return framed(this.#frame, width, (inner) => this.layOut(this.#text, inner));
  }
}

export class TruncatedText extends Text {
  constructor(text, paddingX = 0, paddingY = 0) {
    super(text, paddingX, paddingY);
  }
  layOut(text, width) {
    return [truncateToWidth(text.split("\n")[0], width)];
  }
}

/** Headings, lists, quotes, code and emphasis. Anything else is shown as it is written. */
export class Markdown extends Text {
  #styles;
  constructor(text, paddingX = 0, paddingY = 0, styles = {}) {
    super(text, paddingX, paddingY);
    this.#styles = { ...getMarkdownTheme(), ...styles };
  }
  layOut(text, width) {
    const { heading, bold, code, codeBlock, quote, listBullet } = this.#styles;
    let fenced = false;
    const lines = text.split("\n").flatMap((line) => {
      if (/^\s*```/.test(line)) {
        fenced = !fenced;
        return [];
      }
      if (fenced) return codeBlock(`  ${line}`);
      return line
        .replace(/`([^`]+)`|\*\*(.+?)\*\*/g, (_, span, strong) => (span ? code(span) : bold(strong)))
        .replace(/^#{1,6} (.*)/, (_, title) => heading(bold(title)))
        .replace(/^> ?(.*)/, (_, said) => quote(`│ ${said}`))
        .replace(/^(\s*)[-*] /, (_, indent) => indent + listBullet("• "));
    });
    return super.layOut(lines.join("\n"), width);
  }
}

export class Spacer {
  constructor(lines = 1) {
    this.lines = lines;
  }
  setLines(lines) {
    this.lines = lines;
  }
  invalidate() {}
  render() {
    return Array(this.lines).fill("");
  }
}

export class DynamicBorder {
  constructor(paint = (text) => theme.fg("border", text)) {
    this.paint = paint;
  }
  invalidate() {}
  render(width) {
    return [this.paint("─".repeat(Math.max(1, width)))];
  }
}

export class Loader extends Text {
  #animate;
  #timer;
  constructor(tui, paintSpinner, paintMessage, message = "Loading…") {
    super("", 1, 0);
    this.message = message;
    let frame = 0;
    this.#animate = () => {
      const spinner = theme.spinnerFrames[frame++ % theme.spinnerFrames.length];
      this.setText(`${paintSpinner(spinner)} ${paintMessage(this.message)}`);
      tui.requestRender();
    };
    this.start();
  }
  setMessage(message) {
    this.message = message;
  }
  start() {
    this.stop();
    this.#animate();
    this.#timer = setInterval(this.#animate, 100);
  }
  stop() {
    clearInterval(this.#timer);
  }
  dispose() {
    this.stop();
  }
}

export class CancellableLoader extends Loader {
  #controller = new AbortController();
  signal = this.#controller.signal;
  /** @type {(() => void) | undefined} */
  onAbort;
  handleInput(data) {
    if (!matchesKey(data, "escape") && !matchesKey(data, "ctrl+c")) return;
    this.#controller.abort();
    this.onAbort?.();
  }
}

export class BorderedLoader extends CancellableLoader {
  constructor(tui, colors, message) {
    super(
      tui,
      (text) => colors.fg("accent", text),
      (text) => colors.fg("muted", `${text} (Esc cancels)`),
      message,
    );
  }
  render(width) {
    const rule = new DynamicBorder().render(width);
    return [...rule, ...super.render(width), ...rule];
  }
}
