// Names for the bytes that a terminal sends for a key.

const MODIFIERS = ["shift", "alt", "ctrl", "super"];
const BY_CODE = { 8: "backspace", 9: "tab", 13: "enter", 27: "escape", 32: "space", 127: "backspace" };
const BY_LETTER = {
  A: "up",
  B: "down",
  C: "right",
  D: "left",
  H: "home",
  F: "end",
  P: "f1",
  Q: "f2",
  R: "f3",
  S: "f4",
};
const BY_NUMBER = {
  1: "home",
  2: "insert",
  3: "delete",
  4: "end",
  5: "pageUp",
  6: "pageDown",
  15: "f5",
  17: "f6",
  18: "f7",
  19: "f8",
  20: "f9",
  21: "f10",
  23: "f11",
  24: "f12",
};
const ALIASES = { esc: "escape", return: "enter" };

/** The name of the key that sends `data`, such as `ctrl+a`, in the legacy encoding or kitty's. */
export function parseKey(data) {
  if (data === "\x1b[Z") return "shift+tab";
  const sequence = data[0] === "\x1b" && data.slice(1).match(/^[[O](\d*)[\d:]*(?:;(\d+)[\d:;]*)?([A-Z~u])$/);
  if (sequence) {
    const [, number, modifiers = 1, last] = sequence;
    const key =
      last === "u"
        ? (BY_CODE[number] ?? String.fromCodePoint(+number))
        : last === "~"
          ? BY_NUMBER[number]
          : BY_LETTER[last];
    return key && [...MODIFIERS.filter((_, bit) => (modifiers - 1) & (1 << bit)), key].join("+");
  }
  if (data.length === 2 && data[0] === "\x1b") return `alt+${parseKey(data[1])}`;
  if ([...data].length !== 1) return undefined;
  const code = data.codePointAt(0);
  return BY_CODE[code] ?? (code < 32 ? `ctrl+${String.fromCharCode(code + 64).toLowerCase()}` : data);
}

function canonical(name) {
  const parts = name
    .replace(/^[A-Z]$/, "shift+$&")
    .toLowerCase()
    .split(/\+(?!$)/);
  const key = parts.pop();
  return [...parts.sort(), ALIASES[key] ?? key].join("+");
}

export function matchesKey(data, name) {
  const pressed = parseKey(data);
  return pressed !== undefined && canonical(pressed) === canonical(name);
}

const NAMED = [...Object.values({ ...BY_CODE, ...BY_LETTER }), ...Object.values(BY_NUMBER), ...Object.keys(ALIASES)];
const CHORDS = ["ctrl", "shift", "alt", "ctrlShift", "shiftCtrl", "ctrlAlt", "altCtrl", "shiftAlt", "altShift"];

export const Key = Object.fromEntries([
  ...NAMED.map((name) => [name, name]),
  ...Object.entries({ slash: "/", backslash: "\\", question: "?", comma: ",", period: ".", hyphen: "-", plus: "+" }),
  ...CHORDS.map((chord) => [chord, (key) => `${chord.replace(/[A-Z]/, "+$&").toLowerCase()}+${key}`]),
]);

const BINDINGS = {
  "tui.select.up": ["up"],
  "tui.select.down": ["down"],
  "tui.select.pageUp": ["pageUp"],
  "tui.select.pageDown": ["pageDown"],
  "tui.select.confirm": ["enter"],
  "tui.select.cancel": ["escape", "ctrl+c"],
  "tui.input.submit": ["enter"],
  "tui.input.tab": ["tab"],
  "tui.editor.cursorUp": ["up"],
  "tui.editor.cursorDown": ["down"],
  "tui.editor.cursorLeft": ["left"],
  "tui.editor.cursorRight": ["right"],
  "tui.editor.deleteCharBackward": ["backspace"],
  "app.interrupt": ["escape"],
  "app.tools.expand": ["ctrl+o"],
};

const getKeys = (action) => BINDINGS[action] ?? [];

/** The default keys of the actions that components ask about. */
export const getKeybindings = () => ({
  getKeys,
  matches: (data, action) => getKeys(action).some((key) => matchesKey(data, key)),
});
