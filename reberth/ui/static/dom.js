// Describes the page as plain values, and brings the document in line with them.
// A string only ever becomes a text node or an attribute, so nothing from the cluster can be markup.

const SVG = "http://www.w3.org/2000/svg";
const PROPERTIES = new Set(["value", "checked"]);
const drawnAs = new WeakMap();

let root, view, isScheduled;

/** Describes an element: h("a.button", {href}, "text"). The props are optional. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const hasProps = rest[0]?.constructor === Object;
  const props = hasProps ? { ...rest.shift() } : {};
  props.class = [...classes, ...[props.class].flat()].filter(Boolean).join(" ") || null;
  // An absent child keeps its place, so that its neighbours keep their elements and the focus.
  const children = rest.flat(Infinity).map((child) => (child instanceof Description ? child : textOf(child)));
  return new Description(tag || "div", props, children);
}

class Description {
  constructor(tag, props, children) {
    Object.assign(this, { tag, props, children });
  }
}

function textOf(value) {
  return value == null || value === false ? "" : String(value);
}

export function mount(element, describe) {
  [root, view] = [element, describe];
  redraw();
}

/** Draws the page again before the next frame. Every event handler does so by itself. */
export function redraw() {
  if (isScheduled || !root) return;
  isScheduled = true;
  requestAnimationFrame(redrawNow);
}

export function redrawNow() {
  isScheduled = false;
  const [created, focused] = [[], document.activeElement];
  patchChildren(root, [view()], created);
  if (!focused?.isConnected) root.querySelector("main")?.focus({ preventScroll: true });
  for (const call of created) call();
}

function patchChildren(parent, children, created) {
  const old = new Map([...parent.childNodes].map((node) => [drawnAs.get(node)?.identity, node]));
  let unkeyed = 0;
  const nodes = children.map((child) => {
    const key = child.props?.key;
    const identity = `${child.tag ?? "text"} ${key == null ? unkeyed++ : `key ${key}`}`;
    const node = old.get(identity) ?? create(parent, child, created);
    old.delete(identity);
    patch(node, child, identity, created);
    return node;
  });
  const kept = new Set(nodes);
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function create(parent, child, created) {
  if (!child.tag) return document.createTextNode("");
  const isSvg = child.tag === "svg" || parent.namespaceURI === SVG;
  const element = isSvg ? document.createElementNS(SVG, child.tag) : document.createElement(child.tag);
  if (child.props.created) created.push(() => child.props.created(element));
  return element;
}

function patch(node, child, identity, created) {
  const before = drawnAs.get(node)?.props ?? {};
  drawnAs.set(node, { identity, props: child.props });
  if (!child.tag) {
    if (node.data !== child) node.data = child;
    return;
  }
  patchChildren(node, child.children, created);
  for (const name of new Set([...Object.keys(before), ...Object.keys(child.props)])) {
    setProp(node, name, child.props[name], before[name]);
  }
}

function setProp(element, name, value, before) {
  if (name === "key" || name === "created") return;
  if (name.startsWith("on")) {
    element[name] = value ? (event) => handle(value, event) : null;
  } else if (name === "style") {
    for (const key in { ...before, ...value }) {
      if (value?.[key] !== before?.[key]) element.style.setProperty(key, value?.[key] ?? null);
    }
  } else if (PROPERTIES.has(name)) {
    if (element[name] !== value) element[name] = value ?? "";
  } else if (value !== before) {
    const isFlag = !name.startsWith("aria-") && typeof value === "boolean";
    if (value == null || (isFlag && !value)) element.removeAttribute(name);
    else element.setAttribute(name, isFlag ? "" : value);
  }
}

function handle(handler, event) {
  handler(event);
  redraw();
}
