// Functions that run inside the page. Those that act on an element answer `{problem}` where they cannot.
// biome-ignore-all lint/correctness/noUnusedVariables: omp appends the call to this text.

const isVisible = (element) => element.checkVisibility({ visibilityProperty: true });

function find(selector) {
  const [, kind, query] = selector.match(/^(text|xpath)[/=](.*)$/s) ?? [];
  if (!kind) return [...document.querySelectorAll(selector)].find(isVisible);
  if (kind === "xpath")
    return document.evaluate(query, document, null, XPathResult.FIRST_ORDERED_NODE_TYPE).singleNodeValue;
  const holds = (element) => element.textContent.includes(query) && isVisible(element);
  const innermost = [...document.querySelectorAll("body *")].filter(
    (one) => holds(one) && ![...one.children].some(holds),
  );
  return innermost.find((element) => element.textContent.trim() === query) ?? innermost[0];
}

const exists = (selector) => Boolean(find(selector));
// biome-ignore lint/performance/useDomNodeTextContent: only text that is rendered counts.
const shows = (text) => Boolean(document.body?.innerText.includes(text));
const isAt = (part) => location.href.includes(part);

async function exported(object) {
  const value = await (typeof object === "function" ? object() : object);
  const readable = (_, item) => {
    if (item instanceof Element) return item.outerHTML;
    if (typeof item === "bigint" || item instanceof Error) return String(item);
    return [NodeList, HTMLCollection, Set, Map].some((kind) => item instanceof kind) ? [...item] : item;
  };
  return JSON.parse(JSON.stringify(value, readable) ?? "null");
}

function unusable(element) {
  if (!element.isConnected) return { problem: "The element has left the page. Take a new snapshot." };
  if (element.matches(":disabled")) return { problem: "The element is disabled." };
}

function reveal(element) {
  element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
}

function area(element) {
  reveal(element);
  const { x, y, width, height } = element.getBoundingClientRect();
  return width && height
    ? { x: x + scrollX, y: y + scrollY, width, height }
    : { problem: "The element is not visible." };
}

function point(element) {
  if (unusable(element)) return unusable(element);
  reveal(element);
  const box = [...element.getClientRects()].find(({ width, height }) => width && height);
  if (!box) return { problem: "The element is not visible. An option of a <select> is chosen with action=select." };
  const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
  const top = element.getRootNode().elementFromPoint(x, y);
  const reaches = !top || element.contains(top) || top.contains(element) || top.closest("label")?.control === element;
  return reaches ? { x, y } : { problem: `The element is covered by ${top.cloneNode().outerHTML.slice(0, 200)}` };
}

function focus(element) {
  element.focus();
  return unusable(element);
}

// Sets a value past any framework's own setter, which would hide the change from that framework.
function setValue(input, value) {
  Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(input, value);
  announceChange(input);
}

function announceChange(element) {
  for (const type of ["input", "change"]) element.dispatchEvent(new Event(type, { bubbles: true }));
}

// Selects a field's content, to be typed over. Fields that take no typing are set here, and answer `{done}`.
function prepare(element, text) {
  if (unusable(element)) return unusable(element);
  element.focus();
  if (["date", "time", "datetime-local", "month", "week", "color", "range"].includes(element.type)) {
    setValue(element, text);
    return element.value === text ? { done: true } : { problem: `A ${element.type} field does not take "${text}".` };
  }
  if (!element.matches(":read-write")) return { problem: "The element takes no text." };
  if (element.select) element.select();
  else getSelection().selectAllChildren(element);
}

function choose(element, wanted) {
  if (unusable(element)) return unusable(element);
  if (!element.options) return { problem: "The element is not a <select>. Click it, then click the option." };
  const options = [...element.options].filter((option) => !option.disabled);
  const named = (name) => options.find(({ value }) => value === name) ?? options.find(({ label }) => label === name);
  const chosen = wanted.map(named);
  if (chosen.includes(undefined))
    return { problem: `The options are: ${options.map(({ label }) => label).join(", ")}` };
  element.selectedIndex = -1;
  for (const option of chosen) option.selected = true;
  announceChange(element);
}
