// DOM helpers. Text is only ever assigned to textContent, so it is never parsed as HTML.

/**
 * Return the first match of `selector`, which must be an instance of `type`.
 * @template {Element} T
 * @param {ParentNode} parent @param {string} selector @param {new () => T} type
 */
function findElement(parent, selector, type) {
  const element = parent.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`no ${type.name} matches ${selector}`);
  return element;
}

/** @param {ParentNode} parent @param {string} selector @param {string} text */
function setText(parent, selector, text) {
  findElement(parent, selector, HTMLElement).textContent = text;
}

/** @param {ParentNode} parent @param {string} action */
function findButton(parent, action) {
  return findElement(parent, `[data-action=${action}]`, HTMLButtonElement);
}

/** @param {SVGSVGElement} svg @param {string} tag @param {Record<string, string | number>} attributes */
function appendShape(svg, tag, attributes, text = "") {
  const shape = document.createElementNS(svg.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, String(value));
  shape.textContent = text;
  return svg.appendChild(shape);
}

/** Return the location of `event` in the coordinates of `svg`. @param {SVGSVGElement} svg @param {MouseEvent} event */
function getEventPoint(svg, event) {
  return new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM()?.inverse());
}
