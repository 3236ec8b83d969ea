// Builds elements, and brings a page up to date without disturbing focus or selection.

const handlers = ['onclick', 'onkeydown', 'onsubmit', 'onchange'];

// Characters that would hide or reorder the text around them.
const unseen = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

export const visible = text => text.replace(unseen, c => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`);

const absent = value => value === undefined || value === null || value === false;

// Whatever is not a node becomes text.
const nodes = children => children.flat(Infinity).filter(child => !absent(child) && child !== '')
  .map(child => child instanceof Node ? child : new Text(visible(String(child))));

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (handlers.includes(name)) element[name] = value;
    else if (!absent(value)) element.setAttribute(name, value === true ? '' : value);
  }
  element.append(...nodes(children));
  return element;
}

export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

const identity = node => `${node.nodeName} ${node.dataset?.key ?? ''}`;

// patch gives parent these children. It keeps the nodes that have the same tag and data-key.
export function patch(parent, ...children) {
  const spare = Map.groupBy(parent.childNodes, identity);
  const wanted = nodes(children).map(fresh => {
    const old = spare.get(identity(fresh))?.shift();
    return old ? update(old, fresh) : fresh;
  });
  for (const unused of [...spare.values()].flat()) unused.remove();
  let place = parent.firstChild;
  for (const node of wanted) {
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
}

function update(old, fresh) {
  if (old instanceof Text) {
    // Only appending keeps a selection, such as in a log that grows.
    if (!fresh.data.startsWith(old.data)) old.data = fresh.data;
    else if (fresh.length > old.length) old.appendData(fresh.data.slice(old.length));
    return old;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== 'open') old.removeAttribute(name); // the user opens and closes
  }
  for (const {name, value} of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const name of handlers) old[name] = fresh[name];
  patch(old, [...fresh.childNodes]);
  return old;
}
