// Measuring, cutting and wrapping text that holds colours.

const [ESC, BEL] = ["\x1b", "\x07"];
const ESCAPE = new RegExp(`(${ESC}(?:\\[[0-?]*[ -/]*[@-~]|[\\]_P][^${BEL}${ESC}]*(?:${BEL}|${ESC}\\\\)))`, "g");
const STYLE = new RegExp(`^${ESC}\\[[\\d;:]*m$`);
const RESET = `${ESC}[0m`;
const WIDE =
  /\p{Emoji_Presentation}|\ufe0f|[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6\u{20000}-\u{3fffd}]/u;
const isAscii = (text) => /^[ -~]*$/.test(text);
let segmenter;

export const stripAnsi = (text) => text.replace(ESCAPE, "");
export const replaceTabs = (text) => text.replaceAll("\t", "   ");
export const padding = (width) => " ".repeat(Math.max(0, width));
export const padToWidth = (text, width) => text + padding(width - visibleWidth(text));

/** The text with its colours, but nothing else that a terminal would act on. */
export function printable(text) {
  const clean = (part, index) => (index % 2 ? (STYLE.test(part) ? part : "") : part.replace(/\p{Cc}/gu, ""));
  return replaceTabs(text).split(ESCAPE).map(clean).join("");
}

export function graphemes(text) {
  if (isAscii(text)) return [...text];
  segmenter ??= new Intl.Segmenter();
  return Array.from(segmenter.segment(text), ({ segment }) => segment);
}

const cellsOf = (grapheme) => (/^[\p{M}\p{Cc}\p{Cf}]+$/u.test(grapheme) ? 0 : WIDE.test(grapheme) ? 2 : 1);

/** @returns {[string, number][]} Each escape sequence and character, with its width. */
function pieces(text) {
  const split = (part, index) => (index % 2 ? [[part, 0]] : graphemes(part).map((it) => [it, cellsOf(it)]));
  return replaceTabs(text).split(ESCAPE).flatMap(split);
}

export function visibleWidth(text) {
  const plain = stripAnsi(text);
  return isAscii(plain) ? plain.length : pieces(plain).reduce((sum, [, cells]) => sum + cells, 0);
}

/** The columns from `start` on, `length` of them, in their colours. */
export function sliceByColumn(text, start, length) {
  let [column, kept] = [0, ""];
  for (const [piece, cells] of pieces(text)) {
    if (column + cells > start + length) break;
    if (column >= start || piece.startsWith(ESC)) kept += piece;
    column += cells;
  }
  return kept.includes(ESC) ? kept + RESET : kept;
}

export const Ellipsis = { Unicode: 0, Ascii: 1, Omit: 2 };

/** @param {string | number} [ellipsis] */
export function truncateToWidth(text, width, ellipsis = "…", pad = false) {
  const wanted = typeof ellipsis === "string" ? ellipsis : ["…", "...", ""][ellipsis ?? 0];
  const mark = visibleWidth(wanted) <= width ? wanted : "";
  const cut = visibleWidth(text) <= width ? text : sliceByColumn(text, 0, width - visibleWidth(mark)) + mark;
  return pad ? padToWidth(cut, width) : cut;
}

/** Breaks at blanks where it can. Each row starts in the colours that were open. */
export function wrapTextWithAnsi(text, width) {
  const rows = [];
  let styles = "";
  const finish = (row) => {
    const start = styles;
    for (const [piece] of row) if (STYLE.test(piece)) styles = piece === RESET ? "" : styles.replace(piece, "") + piece;
    rows.push(start + row.map(([piece]) => piece).join("") + (styles && RESET));
  };
  for (const line of text.split(/\r?\n/)) {
    let [row, used] = [[], 0];
    for (const piece of pieces(line)) {
      if (used > 0 && piece[1] > 0 && used + piece[1] > width) {
        const blank = piece[0] === " " ? row.length : row.findLastIndex(([it]) => it === " ");
        finish(blank > 0 ? row.slice(0, blank) : row);
        row = blank > 0 ? row.slice(blank + 1) : [];
        used = row.reduce((sum, [, cells]) => sum + cells, 0);
        if (piece[0] === " ") continue;
      }
      row.push(piece);
      used += piece[1];
    }
    finish(row);
  }
  return rows;
}

/** Whether the query's letters stand in the text in order. A lower score is a closer match. */
export function fuzzyMatch(query, text) {
  let [at, score] = [-1, 0];
  for (const letter of query.toLowerCase().replaceAll(" ", "")) {
    const next = text.toLowerCase().indexOf(letter, at + 1);
    if (next < 0) return { matches: false, score: 0 };
    [at, score] = [next, score + next - at - 1];
  }
  return { matches: true, score };
}

export function fuzzyFilter(items, query, textOf) {
  const scored = items.map((item) => ({ item, ...fuzzyMatch(query, textOf(item)) })).filter((it) => it.matches);
  return scored.sort((a, b) => a.score - b.score).map(({ item }) => item);
}
