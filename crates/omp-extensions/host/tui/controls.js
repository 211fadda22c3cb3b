// Components that take keys.

import { getKeybindings, parseKey } from "./keys.js";
import {
  fuzzyFilter,
  graphemes,
  padToWidth,
  sliceByColumn,
  truncateToWidth,
  visibleWidth,
  wrapTextWithAnsi,
} from "./text.js";
import { getSelectListTheme, theme } from "./theme.js";

const cancels = (data) => getKeybindings().matches(data, "tui.select.cancel");

export class Input {
  prompt = "> ";
  focused = false;
  /** @type {((value: string) => void) | undefined} */
  onSubmit;
  /** @type {(() => void) | undefined} */
  onEscape;
  #letters = [];
  #cursor = 0;

  getValue() {
    return this.#letters.join("");
  }
  setValue(value) {
    this.#letters = graphemes(value);
    this.#cursor = this.#letters.length;
  }
  #replace(from, to, text = "") {
    const [start, typed] = [Math.max(0, from), graphemes(text)];
    this.#letters = [...this.#letters.slice(0, start), ...typed, ...this.#letters.slice(to)];
    this.#cursor = start + typed.length;
  }
  handleInput(data) {
    const [key, at, end] = [parseKey(data), this.#cursor, this.#letters.length];
    const moved = { left: at - 1, right: at + 1, home: 0, "ctrl+a": 0, end, "ctrl+e": end }[key];
    const erased = { backspace: [at - 1, at], delete: [at, at + 1], "ctrl+u": [0, at], "ctrl+k": [at, end] }[key];
    const text = data.replace("\x1b[200~", "").replace("\x1b[201~", "");
    if (key === "enter") this.onSubmit?.(this.getValue());
    else if (cancels(data)) this.onEscape?.();
    else if (moved !== undefined) this.#cursor = Math.min(end, Math.max(0, moved));
    else if (erased) this.#replace(erased[0], erased[1]);
    else if (text !== data || !/\p{Cc}/u.test(text)) this.#replace(at, at, text.replace(/\p{Cc}+/gu, " "));
  }
  invalidate() {}
  render(width) {
    const [before, [under = " ", ...after]] = [
      this.#letters.slice(0, this.#cursor).join(""),
      this.#letters.slice(this.#cursor),
    ];
    const room = width - visibleWidth(this.prompt);
    const start = Math.max(0, visibleWidth(before + under) - room);
    return [
      padToWidth(this.prompt + sliceByColumn(before + theme.inverse(under) + after.join(""), start, room), width),
    ];
  }
}

/** A window on a list, with a cursor. */
class List {
  selectedIndex = 0;
  constructor(items, maxVisible, styles) {
    this.items = items;
    this.filteredItems = items;
    this.maxVisible = maxVisible;
    this.theme = styles;
  }
  getSelectedItem() {
    return this.filteredItems[this.selectedIndex] ?? null;
  }
  setSelectedIndex(index) {
    this.selectedIndex = Math.max(0, Math.min(index, this.filteredItems.length - 1));
  }
  setFilter(query) {
    this.filteredItems = fuzzyFilter(this.items, query, (item) => item.label ?? item.value);
    this.selectedIndex = 0;
  }
  /** Moves the cursor if `data` is a key for that. */
  navigate(data) {
    const [at, count, page] = [this.selectedIndex, this.filteredItems.length, this.maxVisible];
    const to = { up: (at + count - 1) % count, down: (at + 1) % count, pageUp: at - page, pageDown: at + page }[
      parseKey(data)
    ];
    if (to !== undefined && count) this.setSelectedIndex(to);
    return to !== undefined;
  }
  invalidate() {}
  /** The rows in view. `row` gets an item, its padded label, and whether it is selected. */
  window(width, row, note) {
    const items = this.filteredItems;
    const start = Math.max(0, Math.min(this.selectedIndex - (this.maxVisible >> 1), items.length - this.maxVisible));
    const shown = items.slice(start, start + this.maxVisible);
    const column = Math.max(0, ...shown.map((item) => visibleWidth(item.label ?? item.value)));
    const rows = shown.map((item) =>
      row(item, padToWidth(item.label ?? item.value, column), item === this.getSelectedItem()),
    );
    if (shown.length < items.length) rows.push(note(`  (${this.selectedIndex + 1}/${items.length})`));
    return (rows.length ? rows : [note("  Nothing matches")]).map((it) => truncateToWidth(it, width));
  }
}

export class SelectList extends List {
  /** @type {((item: any) => void) | undefined} */
  onSelect;
  /** @type {((item: any) => void) | undefined} */
  onSelectionChange;
  /** @type {(() => void) | undefined} */
  onCancel;

  handleInput(data) {
    if (cancels(data)) this.onCancel?.();
    else if (!this.getSelectedItem()) return;
    else if (this.navigate(data)) this.onSelectionChange?.(this.getSelectedItem());
    else if (parseKey(data) === "enter") this.onSelect?.(this.getSelectedItem());
  }
  render(width) {
    const { selectedText, description, scrollInfo } = { ...getSelectListTheme(), ...this.theme };
    const row = (item, label, selected) =>
      (selected ? selectedText(`› ${label}`) : `  ${label}`) +
      description(item.description ? `  ${item.description}` : "");
    return this.window(width, row, scrollInfo);
  }
}

export class SettingsList extends List {
  #onChange;
  #onCancel;
  #search;
  #submenu;
  constructor(items, maxVisible, styles, onChange, onCancel, options) {
    super(items, maxVisible, styles);
    this.#onChange = onChange;
    this.#onCancel = onCancel;
    this.#search = options?.enableSearch || options?.typeToSearch ? new Input() : undefined;
  }
  updateValue(id, value) {
    for (const item of this.items) if (item.id === id) item.currentValue = value;
  }
  #activate(item) {
    const set = (value) => {
      this.#submenu = undefined;
      if (value === undefined) return;
      item.currentValue = value;
      this.#onChange(item.id, value);
    };
    if (item?.submenu) this.#submenu = item.submenu(item.currentValue, set);
    else if (item?.values?.length) set(item.values[(item.values.indexOf(item.currentValue) + 1) % item.values.length]);
  }
  handleInput(data) {
    if (this.#submenu) this.#submenu.handleInput?.(data);
    else if (cancels(data)) this.#onCancel();
    else if (["enter", "space"].includes(parseKey(data))) this.#activate(this.getSelectedItem());
    else if (!this.navigate(data) && this.#search) {
      this.#search.handleInput(data);
      this.setFilter(this.#search.getValue());
    }
  }
  render(width) {
    if (this.#submenu) return this.#submenu.render(width);
    const { label, value, description, cursor, hint } = this.theme;
    const row = (item, name, selected) =>
      `${selected ? cursor : "  "}${label(name, selected)}  ${value(item.currentValue, selected)}`;
    const about = this.getSelectedItem()?.description;
    return [
      ...(this.#search?.render(width) ?? []),
      ...this.window(width, row, hint),
      ...(about ? ["", ...wrapTextWithAnsi(about, width - 2).map((line) => description(`  ${line}`))] : []),
      "",
      hint("  Enter changes · Esc closes"),
    ];
  }
}
