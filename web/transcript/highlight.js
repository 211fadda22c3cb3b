// Code and diffs as DOM nodes.
//
// A page joins highlight.js, markdown.js, entries.js, tree.js and its own script into one inline module. So these
// files import nothing, share one scope, and mark with `export` what the later ones use.

/** Makes an element. Strings among the children (which may come in arrays) become text, never markup. */
export function el(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  let text = "";
  for (const child of children.flat(2)) {
    if (child instanceof Node) {
      if (text) node.append(text);
      node.append(child);
      text = "";
    } else if (child) text += child;
  }
  if (text) node.append(text);
  return node;
}

/** Longer code is shown without colours. */
const MAX_HIGHLIGHTED_CHARS = 100_000;
/** Two changed lines whose word counts multiply to more than this get no word marks. */
const MAX_WORD_PAIRS = 10_000;

// Open-ended patterns also match when left unclosed. Failing instead would rescan the rest from every opener.
const SLASHES = /\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/;
const HASH = /(?<!\S)#.*/;
const DOUBLE = /"(?:[^"\\\n]|\\.)*"?/;
const SINGLE = /(?<!\w)'(?:[^'\\\n]|\\.)*'?/;
const CHARACTER = /'(?:[^'\\\n]|\\.[^'\n]{0,8})'/;
const BACKTICK = /`(?:[^`\\]|\\[\s\S])*`?/;
const TRIPLE = /"""[\s\S]*?(?:"""|$)|'''[\s\S]*?(?:'''|$)/;
const KEY = /"[\w$@./ -]{1,80}"(?=:)|(?<![\w.-])[\w.-]{1,80}(?=:\s| ?=)/;
const COMMON = "if else for while return break continue true false";
const CLASSES = `${COMMON} class new this null try catch finally throw switch case default do import static void enum
  const extends implements interface public private protected async await`;

const LANGUAGES = new Map();

function defineLanguage(names, comment, strings, keywords, key = /(?!)/) {
  const string = strings.map((pattern) => pattern.source).join("|");
  const parts = `(?<comment>${comment.source})|(?<key>${key.source})|(?<string>${string})`;
  const pattern = new RegExp(`${parts}|(?<number>\\d\\w*(?:\\.\\d+)?)|(?<word>[A-Za-z_$][\\w$]*)`, "g");
  for (const name of names.split(" ")) LANGUAGES.set(name, { pattern, keywords: new Set(keywords.split(/\s+/)) });
}

const RUST = `${COMMON} as async await const crate dyn enum fn impl in let loop match mod move mut pub ref self static
  struct super trait type unsafe use where`;
const SCRIPT = `${CLASSES} as delete export from function in instanceof let of type typeof undefined var yield`;
const C_FAMILY = `${CLASSES} auto bool char define double final float fun func function include int let long namespace
  nullptr override package sizeof struct template typedef unsigned using val var virtual`;
const GO = `${COMMON} case chan const default defer func go import interface map nil package range select struct switch
  type var`;
const PYTHON = `${COMMON} False None True and as assert async await class def del elif except finally from import in is
  lambda not or pass raise self try with yield`;
const RUBY = `${COMMON} begin class def do elsif end ensure module nil require rescue self unless when yield`;
const SQL = `select from where insert into values update set delete create alter drop table index join left on group by
  order having limit as and or not null primary key with union distinct`;

defineLanguage("rust rs", SLASHES, [DOUBLE, CHARACTER], RUST);
defineLanguage("javascript js jsx mjs cjs typescript ts tsx", SLASHES, [DOUBLE, SINGLE, BACKTICK], SCRIPT);
defineLanguage("c h cpp c++ cc hpp cs csharp java kotlin kt swift php dart", SLASHES, [DOUBLE, SINGLE], C_FAMILY);
defineLanguage("go golang", SLASHES, [DOUBLE, CHARACTER, BACKTICK], GO);
defineLanguage("python py", HASH, [TRIPLE, DOUBLE, SINGLE], PYTHON);
defineLanguage("ruby rb", HASH, [DOUBLE, SINGLE], RUBY);
defineLanguage("bash sh zsh shell", HASH, [DOUBLE, SINGLE], `${COMMON} case do done elif esac export fi in local then`);
defineLanguage("sql", /--.*/, [SINGLE, DOUBLE], `${SQL} ${SQL.toUpperCase()}`);
defineLanguage("json jsonc jsonl", SLASHES, [DOUBLE], "true false null", KEY);
defineLanguage("yaml yml toml ini", HASH, [TRIPLE, DOUBLE, SINGLE], "true false null", KEY);
defineLanguage("css scss", /\/\*[\s\S]*?(?:\*\/|$)/, [DOUBLE, SINGLE], "important media import", KEY);
defineLanguage("html xml svg vue", /<!-{2}[\s\S]*?(?:-->|$)/, [DOUBLE], "", /<\/?[\w:-]+/);

function wordKind(word, next, keywords) {
  if (keywords.has(word)) return "keyword";
  if (next === "(") return "call";
  return /^[A-Z][a-z]/.test(word) && keywords.has("return") ? "type" : "";
}

/** `text` as strings and coloured spans. `name` is a language or a file extension. */
function highlight(text, name) {
  const language = LANGUAGES.get(name.toLowerCase());
  if (!language || text.length > MAX_HIGHLIGHTED_CHARS) return [text];
  const parts = [];
  let end = 0;
  for (const { 0: token, index, groups } of text.matchAll(language.pattern)) {
    const kind = groups.word
      ? wordKind(token, text[index + token.length], language.keywords)
      : Object.keys(groups).find((group) => groups[group]);
    if (!kind) continue;
    parts.push(text.slice(end, index), el("span", `syntax-${kind}`, token));
    end = index + token.length;
  }
  return [...parts, text.slice(end)];
}

export function codeBlock(text, language = "") {
  if (language === "diff" || language === "patch") return diffBlock(parseDiff(text));
  return el("pre", "", el("code", "", highlight(text, language)));
}

const NUMBERED_ROW = /^[-+ ] *(\d+)\|/;
const ROW_KINDS = { "+": "added", "-": "removed", " ": "context" };

/** The rows `{kind, number, text}` of a unified diff, or of one in omp's `+12|text` form. */
export function parseDiff(diff) {
  const lines = diff.replace(/\r?\n$/, "").split(/\r?\n/);
  const startsFile = (at) => lines[at]?.startsWith("--- ") && lines[at + 1]?.startsWith("+++ ");
  const kinds = lines.map((line, at) => (!startsFile(at) && !startsFile(at - 1) && ROW_KINDS[line[0]]) || "heading");
  const numbered = lines.every((line, at) => ["heading", "context"].includes(kinds[at]) || NUMBERED_ROW.test(line));
  let [oldLine, newLine] = [Number.NaN, Number.NaN];
  return lines.map((line, at) => {
    const kind = kinds[at];
    const hunk = /^@@ -(\d+)(?:,\d+)? \+(\d+)/.exec(line);
    if (hunk) [oldLine, newLine] = [Number(hunk[1]), Number(hunk[2])];
    if (kind === "heading") return { kind, text: line };
    const prefix = numbered && NUMBERED_ROW.exec(line);
    if (prefix) return { kind, number: prefix[1], text: line.slice(prefix[0].length) };
    const number = kind === "removed" ? oldLine : newLine;
    if (kind !== "added") oldLine++;
    if (kind !== "removed") newLine++;
    return { kind, number, text: line.slice(1) };
  });
}

/** Both lines, with the words outside their longest common subsequence marked. */
function markWords(before, after) {
  const [a, b] = [before, after].map((line) => line.match(/[\p{L}\p{M}\p{N}_]+|\s+|./gsu) ?? []);
  if (a.length * b.length > MAX_WORD_PAIRS) return [before, after];
  const common = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      common[i][j] = a[i] === b[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  // Marks all over two unrelated lines would only be noise.
  if (common[0][0] * 2 < Math.min(a.length, b.length)) return [before, after];
  for (let i = 0, j = 0; i < a.length || j < b.length; ) {
    if (a[i] === b[j]) [i, j] = [i + 1, j + 1];
    else if (j === b.length || (i < a.length && common[i + 1][j] >= common[i][j + 1])) a[i] = el("del", "", a[i++]);
    else b[j] = el("ins", "", b[j++]);
  }
  return [a, b];
}

export function diffBlock(rows) {
  const contents = rows.map((row) => row.text);
  let unpaired = 0;
  rows.forEach(({ kind, text }, at) => {
    if (kind === "removed" && rows[at - 1]?.kind !== "removed") unpaired = at;
    if (kind === "context" || kind === "heading") unpaired = at;
    if (kind !== "added" || rows[unpaired].kind !== "removed") return;
    [contents[unpaired], contents[at]] = markWords(rows[unpaired].text, text);
    unpaired++;
  });
  const line = (row, at) => el("div", row.kind, el("span", "gutter", row.number), el("span", "line", contents[at]));
  return el("div", "diff", rows.map(line));
}
