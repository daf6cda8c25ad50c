// Building the page. Strings only ever become text nodes, so no cell or class name is markup.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** Make an element: h("p.muted", {dir: "auto"}, "text"). Children that are null or false drop out. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

export const fill = (element, ...children) => element.replaceChildren(...present(children));

const drawn = new WeakMap();

/** Fill `element` only if `data` differs from last time, so that focus and scrolling survive. */
export function redraw(element, data, draw) {
  const key = JSON.stringify(data);
  if (drawn.get(element) === key) return;
  drawn.set(element, key);
  fill(element, draw());
}

export const button = (label, onclick, style = "") =>
  h(`button${style}`, { type: "button", onclick }, label);

export const field = (label, input) => h("label.field", {}, h("span", {}, label), input);

export function form(onsubmit, ...children) {
  const submit = (event) => {
    event.preventDefault();
    onsubmit();
  };
  return h("form", { onsubmit: submit }, children);
}

export const number = (n) => n.toLocaleString("en");

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** Quote a name inside a sentence, isolated so that its direction does not spill. */
export const quoted = (name) => `“\u2068${name}\u2069”`;
