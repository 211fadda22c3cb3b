// Extensions' components. They are drawn here, and omp is sent their rows whenever those change.

import { tell } from "./channel.js";
import { contain, report } from "./isolation.js";
import { getKeybindings, matchesKey } from "./tui/keys.js";
import { printable, truncateToWidth } from "./tui/text.js";
import { forgetLook, look, theme } from "./tui/theme.js";

const FRAME_MS = 16;
const MAX_ROWS = 2000;

/** @typedef {{render(width: number): string[], handleInput?(data: string): void, invalidate?(): void, dispose?(): void}} Component */
/** @typedef {{owner: import("./registry.js").Extension, component: Component, place?: string, hidden?: boolean, close?: () => void}} View */

/** @type {Map<string, View>} */
const widgets = new Map();
/** @type {View[]} The components that take keys; the last is in front. */
const modals = [];
/** What omp shows, by place and key. */
const sent = new Map();
let frame;

const columns = () => look().size?.[0] ?? 80;
const front = () => modals.findLast((view) => !view.hidden);

/** The rows of the component that `make` returns, or nothing if there is none or it fails. */
export function renderOnce(owner, width, make) {
  const fit = (row) => truncateToWidth(printable(String(row)), width, "");
  return contain(owner, "drawing", () => make()?.render(width).slice(0, MAX_ROWS).map(fit));
}

function show(place, key, rows) {
  const [slot, text] = [`${place} ${key}`, JSON.stringify(rows)];
  if (sent.get(slot) === text) return;
  rows ? sent.set(slot, text) : sent.delete(slot);
  tell("show", { place, key, rows });
}

const rowsOf = (view) => view && renderOnce(view.owner, columns(), () => view.component);

function draw() {
  clearTimeout(frame);
  frame = undefined;
  for (const [key, view] of widgets) show(view.place, key, rowsOf(view));
  const view = front();
  const rows = rowsOf(view);
  // A component that cannot be drawn must not keep the keyboard.
  if (view && !rows) view.close();
  else show("modal", "", rows);
}

function requestRender() {
  frame ??= setTimeout(draw, FRAME_MS);
}

function openModal(owner, component, onClose) {
  const close = () => {
    if (!modals.includes(view)) return;
    modals.splice(modals.indexOf(view), 1);
    contain(owner, "closing a component", () => component.dispose?.());
    onClose?.();
    draw();
  };
  /** @type {View} */
  const view = { owner, component, close };
  component.focused = true;
  modals.push(view);
  draw();
  const setHidden = (hidden) => {
    view.hidden = hidden;
    requestRender();
  };
  return { hide: close, setHidden, isHidden: () => Boolean(view.hidden), isFocused: () => front() === view };
}

function createTui(owner) {
  return {
    requestRender,
    showOverlay: (component) => openModal(owner, component),
    hideOverlay: () => front()?.close(),
    hasOverlay: () => modals.length > 1,
    setFocus(component) {
      if (component) component.focused = true;
    },
    terminal: {
      get columns() {
        return columns();
      },
      get rows() {
        return look().size?.[1] ?? 24;
      },
    },
  };
}

export function setWidget(owner, key, content, placement) {
  const place = placement === "belowEditor" ? placement : "aboveEditor";
  const old = widgets.get(key);
  widgets.delete(key);
  if (old) contain(old.owner, "closing a widget", () => old.component.dispose?.());
  if (old && (!content || old.place !== place)) show(old.place, key, undefined);
  if (!content) return;
  const component = Array.isArray(content) ? { render: () => content } : content(createTui(owner), theme);
  widgets.set(key, { owner, component, place });
  show(place, key, rowsOf(widgets.get(key)));
}

/** Gives a component the keyboard until it calls `done`. */
export async function showCustom(owner, factory, options) {
  let finish;
  const result = new Promise((resolve) => {
    finish = resolve;
  });
  // Older extensions expect `done` where the key bindings are now.
  const keybindings = Object.assign((value) => finish(value), getKeybindings());
  const component = await factory(createTui(owner), theme, keybindings, finish);
  const handle = openModal(owner, component, finish);
  options?.signal?.addEventListener("abort", handle.hide, { once: true });
  options?.onHandle?.(handle);
  return result.finally(handle.hide);
}

export function press(data) {
  const view = front();
  if (!view) return;
  try {
    view.component.handleInput?.(data);
  } catch (error) {
    report(view.owner, "handling a key", error);
  }
  // The way out of a component that offers none.
  if (matchesKey(data, "ctrl+c")) view.close();
  draw();
}

/** The terminal's size or theme has changed. */
export function refresh() {
  forgetLook();
  for (const { owner, component } of [...widgets.values(), ...modals]) {
    contain(owner, "drawing", () => component.invalidate?.());
  }
  draw();
}
