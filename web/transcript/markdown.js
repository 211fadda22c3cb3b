// Markdown as DOM nodes, in time linear in the text. HTML in the source stays text, and images become links.

/** Quotes, lists and emphasis nested deeper than this stay text. */
const MAX_NESTING = 12;
/** A table with more columns stays text: a browser lays out rows times columns, however few cells there are. */
const MAX_COLUMNS = 40;

const INLINE_TOKEN = /\\[!-/:-@[-`{-~]|`+|\*+|_+|~+|!?\[|\]|https?:\/\/(?:[^\s<>()[\]`*"]|\([^\s<>()]*\))+/;
const LINK_TARGET = /\(((?:[^\s()]|\([^\s()]*\)){1,2000})(?: "[^"\n]{0,200}")?\)/y;
const FENCE = /^( *)(`{3,}(?!`)|~{3,}(?!~))([^`]*)$/;
const HEADING = /^ {0,3}(#{1,6}) (.*)/s;
const QUOTE = /^ {0,3}> ?/;
const LIST_ITEM = /^( *)(?:[-*+]|(\d{1,9})[.)]) /;

function link(target, children) {
  if (!/^https?:\/\//i.test(target)) return el("span", "", children, el("span", "muted", ` (${target})`));
  return Object.assign(el("a", "", children), { href: target, title: target, target: "_blank", rel: "noreferrer" });
}

/** Maps the position of each run of backticks to that of the next run as long. */
function closingBackticks(text) {
  const [closers, latest] = [new Map(), new Map()];
  for (const { 0: run, index } of text.matchAll(/`+/g)) {
    closers.set(latest.get(run), index);
    latest.set(run, index);
  }
  return closers;
}

function emphasis(delimiter, children) {
  if (delimiter === "~~") return el("s", "", children);
  if (delimiter.length === 1) return el("em", "", children);
  return el("strong", "", delimiter.length === 3 ? el("em", "", children) : children);
}

/** Whether a run of `*`, `_` or `~` between two characters can open and can close emphasis. */
function flanking(run, before = " ", after = " ") {
  if (run[0] === "~" ? run.length !== 2 : run.length > 3) return [false, false];
  const free = (outside) => run[0] !== "_" || !/[\p{L}\p{N}]/u.test(outside);
  return [/\S/.test(after) && free(before), /\S/.test(before) && free(after)];
}

function inline(text) {
  const tokens = new RegExp(INLINE_TOKEN, "g");
  const closers = closingBackticks(text);
  const parts = [];
  const openers = [];
  const open = (token) => {
    if (openers.push({ token, at: parts.push(token) - 1 }) > MAX_NESTING) openers.shift();
  };
  const close = (opener) => parts.splice(openers.splice(opener)[0].at).slice(1);
  let end = 0;
  for (let match = tokens.exec(text); match; match = tokens.exec(text)) {
    const { 0: token, index } = match;
    parts.push(text.slice(end, index));
    end = tokens.lastIndex;
    if (token[0] === "\\") parts.push(token[1]);
    else if (token[0] === "`" && closers.has(index)) {
      parts.push(el("code", "", text.slice(end, closers.get(index))));
      end = closers.get(index) + token.length;
    } else if (token[0] === "`") parts.push(token);
    else if (token[0] === "h") {
      while (".,;:!?'_~".includes(text[end - 1])) end--;
      parts.push(link(text.slice(index, end), text.slice(index, end)));
    } else if (token.endsWith("[")) open(token);
    else if (token === "]") {
      const opener = openers.findLastIndex((opener) => opener.token.endsWith("["));
      LINK_TARGET.lastIndex = end;
      const target = opener >= 0 && LINK_TARGET.exec(text);
      if (target) end = LINK_TARGET.lastIndex;
      else if (opener >= 0) openers.splice(opener, 1);
      parts.push(target ? link(target[1], close(opener)) : token);
    } else {
      const [opens, closes] = flanking(token, text[index - 1], text[end]);
      // A closing `***` may end `**` and `*` in turn.
      const fits = (opener) => opener.token === token || (token === "***" && opener.token[0] === "*");
      const opener = closes ? openers.findLastIndex(fits) : -1;
      if (opener >= 0) {
        const delimiter = openers[opener].token;
        parts.push(emphasis(delimiter, close(opener)));
        end = index + delimiter.length;
      } else if (opens) open(token);
      else parts.push(token);
    }
    tokens.lastIndex = end;
  }
  return [...parts, text.slice(end)];
}

const indentOf = (line) => line.search(/[^ ]|$/);
const dedent = (line, width) => line.slice(Math.min(width, indentOf(line)));
const isRule = (line) => /^(?:-{3,}|\*{3,}|_{3,})$/.test(line.replaceAll(" ", ""));
const startsBlock = (line) => [FENCE, HEADING, QUOTE, LIST_ITEM].some((start) => start.test(line)) || isRule(line);

/** The index of the first line from `at` on that fails `test`. */
function skip(lines, at, test) {
  let end = at;
  while (end < lines.length && test(lines[end], end)) end++;
  return end;
}

function cellsOf(line) {
  const inner = line.trim().replace(/^\||(?<!\\)\|$/g, "");
  return inner.split(/(?<!\\)\|/).map((cell) => cell.trim().replaceAll("\\|", "|"));
}

function startsTable(lines, at) {
  if (!lines[at].includes("|") || !lines[at + 1]?.includes("|")) return false;
  const rulers = cellsOf(lines[at + 1]);
  return rulers.length <= MAX_COLUMNS && rulers.every((ruler) => /^:?-+:?$/.test(ruler));
}

// Each reader takes the block that starts at line `at`, and returns its element and the index of the line after it.

function readFence(lines, at) {
  const [, indent, fence, info] = FENCE.exec(lines[at]);
  const end = skip(lines, at + 1, (line) => !(line.trim().startsWith(fence) && /^[`~]+$/.test(line.trim())));
  const code = lines.slice(at + 1, end).map((line) => dedent(line, indent.length));
  const block = codeBlock(code.join("\n"), info.trim().split(/[\s,]/)[0]);
  if (info.trim()) block.prepend(el("small", "", info.trim()));
  return [block, end + 1];
}

function readTable(lines, at) {
  const end = skip(lines, at + 2, (line) => line.includes("|"));
  const aligns = cellsOf(lines[at + 1]).map((ruler) => ruler.endsWith(":") && (ruler[0] === ":" ? "center" : "right"));
  const row = (tag, line) => {
    const cells = cellsOf(line);
    // An unescaped bar in a cell must not lose what follows it.
    cells.push(cells.splice(aligns.length - 1).join(" | "));
    const cell = (text, column) => el(tag, aligns[column], inline(text));
    return el("tr", "", cells.map(cell));
  };
  const body = lines.slice(at + 2, end).map((line) => row("td", line));
  return [el("div", "table", el("table", "", el("thead", "", row("th", lines[at])), el("tbody", "", body))), end];
}

function readList(lines, at, depth) {
  const start = LIST_ITEM.exec(lines[at])[2];
  const list = start ? Object.assign(el("ol"), { start }) : el("ul");
  let next = at;
  while (next < lines.length) {
    const [marker, indent, number] = LIST_ITEM.exec(lines[next]) ?? [];
    if (!marker || !number !== !start || isRule(lines[next])) break;
    const end = skip(lines, next + 1, (line) => !line.trim() || indentOf(line) > indent.length + 1);
    const first = lines[next].slice(marker.length).replace(/^\[([ x])\] /i, (_, mark) => (mark === " " ? "☐ " : "☑ "));
    const rest = lines.slice(next + 1, end).map((line) => dedent(line, marker.length));
    list.append(el("li", "", blocks([first, ...rest], depth + 1)));
    next = end;
  }
  return [list, next];
}

function readBlock(lines, at, depth) {
  const line = lines[at];
  const heading = HEADING.exec(line);
  if (heading) return [el(`h${Math.min(heading[1].length + 1, 6)}`, "", inline(heading[2])), at + 1];
  if (isRule(line)) return [el("hr"), at + 1];
  if (FENCE.test(line)) return readFence(lines, at);
  if (LIST_ITEM.test(line)) return readList(lines, at, depth);
  if (QUOTE.test(line)) {
    const end = skip(lines, at, (line) => QUOTE.test(line));
    const quoted = lines.slice(at, end).map((line) => line.replace(QUOTE, ""));
    return [el("blockquote", "", blocks(quoted, depth + 1)), end];
  }
  if (startsTable(lines, at)) return readTable(lines, at);
  const end = skip(lines, at + 1, (line, index) => line.trim() && !startsBlock(line) && !startsTable(lines, index));
  return [el("p", "", inline(lines.slice(at, end).join("\n"))), end];
}

function blocks(lines, depth) {
  if (depth > MAX_NESTING) return [el("p", "", lines.join("\n"))];
  const nodes = [];
  for (let at = 0; at < lines.length; ) {
    const [node, end] = lines[at].trim() ? readBlock(lines, at, depth) : [null, at + 1];
    nodes.push(node);
    at = end;
  }
  return nodes;
}

export function markdown(text) {
  return el("div", "markdown", blocks(text.split(/\r?\n/), 0));
}
