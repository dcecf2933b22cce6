// The board diagram. One SVG unit is the distance between two lines.

const EMPTY = 0, BLACK = 1, WHITE = 2;
const COLOUR_NAMES = ["", "Black", "White"], COLOUR_CLASSES = ["", "black", "white"];
const NEUTRAL_OWNERSHIP = 4, GOOD_MOVE_POINTS = 1;

/** @param {number} colour */
function getOpponent(colour) {
  return BLACK + WHITE - colour;
}

/** @param {Geometry} geometry */
function getPassIndex(geometry) {
  return geometry.columns.length * geometry.height;
}

/** @param {Geometry} geometry @param {number} index */
function getCoordinates(geometry, index) {
  return { x: index % geometry.columns.length, y: Math.floor(index / geometry.columns.length) };
}

/** @param {Geometry} geometry @param {number} index */
function formatVertex(geometry, index) {
  const { x, y } = getCoordinates(geometry, index);
  return index === getPassIndex(geometry) ? "pass" : `${geometry.columns[x]}${geometry.height - y}`;
}

/**
 * Return the index under `event`, or null outside the grid.
 * @param {SVGSVGElement} svg @param {Geometry} geometry @param {MouseEvent} event
 */
function getClickedIndex(svg, geometry, event) {
  const point = getEventPoint(svg, event), width = geometry.columns.length;
  const x = Math.round(point.x), y = Math.round(point.y);
  return x >= 0 && x < width && y >= 0 && y < geometry.height ? y * width + x : null;
}

/**
 * Return the colours after `line`, and the move number of each of its remaining stones by index.
 * @param {BoardPosition} position @param {Line} line
 */
function playLine(position, line) {
  const colours = Array.from(position.stones, Number);
  /** @type {Map<number, number>} */
  const numbers = new Map();
  line.forEach(([index, ...clearedIndices], ply) => {
    if (index === colours.length) return;
    colours[index] = ply % 2 ? getOpponent(position.colour) : position.colour;
    numbers.set(index, ply + 1);
    for (const clearedIndex of clearedIndices) {
      colours[clearedIndex] = EMPTY;
      numbers.delete(clearedIndex);
    }
  });
  return { colours, numbers };
}

/** Replace the content of `svg` with an empty board. @param {SVGSVGElement} svg @param {Geometry} geometry */
function drawGrid(svg, { columns, height }) {
  const bounds = { x: -1.4, y: -1.4, width: columns.length + 1.1, height: height + 1.1 };
  svg.replaceChildren();
  svg.setAttribute("viewBox", Object.values(bounds).join(" "));
  appendShape(svg, "rect", { class: "wood", ...bounds, rx: 0.3 });
  let path = "";
  for (let x = 0; x < columns.length; x++) {
    path += `M${x} 0V${height - 1}`;
    appendShape(svg, "text", { class: "edge", x, y: -0.9 }, columns[x]);
  }
  for (let y = 0; y < height; y++) {
    path += `M0 ${y}H${columns.length - 1}`;
    appendShape(svg, "text", { class: "edge", x: -0.9, y }, String(height - y));
  }
  appendShape(svg, "path", { class: "grid", d: path });
}

/** @param {SVGSVGElement} svg @param {Geometry} geometry @param {number[]} colours @param {string} ownership */
function drawOwnership(svg, geometry, colours, ownership) {
  Array.from(ownership, digit => Number(digit) / NEUTRAL_OWNERSHIP - 1).forEach((value, index) => {
    const owner = value > 0 ? BLACK : WHITE, side = 0.45 * Math.abs(value), { x, y } = getCoordinates(geometry, index);
    if (!side || colours[index] === owner) return;
    const bounds = { x: x - side / 2, y: y - side / 2, width: side, height: side };
    appendShape(svg, "rect", { class: `territory ${COLOUR_CLASSES[owner]}`, ...bounds });
  });
}

/** @param {SVGSVGElement} svg @param {Geometry} geometry @param {BoardPosition} position @param {Overlay} overlay */
function drawBoard(svg, geometry, position, { line = [], ownership = "", candidates = [], playedIndex, group = [] }) {
  /** @param {number | null | undefined} index @param {number} radius @param {string} className */
  function drawCircle(index, radius, className, label = "", labelClass = "") {
    if (index == null || index === getPassIndex(geometry)) return;
    const { x, y } = getCoordinates(geometry, index);
    appendShape(svg, "circle", { class: className, cx: x, cy: y, r: radius });
    if (label) appendShape(svg, "text", { class: labelClass, x, y, "pointer-events": "none" }, label);
  }

  const { colours, numbers } = playLine(position, line);
  drawGrid(svg, geometry);
  for (const index of geometry.stars) drawCircle(index, 0.1, "star");
  colours.forEach((colour, index) => {
    if (colour === EMPTY) return;
    const label = String(numbers.get(index) ?? "");
    drawCircle(index, 0.47, `stone ${COLOUR_CLASSES[colour]}`, label, COLOUR_CLASSES[getOpponent(colour)]);
  });
  drawOwnership(svg, geometry, colours, ownership);
  for (const { loss, line: [[index]] } of candidates) {
    const className = loss <= GOOD_MOVE_POINTS ? "candidate good" : "candidate";
    drawCircle(index, 0.47, className, loss.toFixed(1), "loss");
  }
  for (const index of group.filter(index => colours[index] !== EMPTY && !numbers.has(index))) {
    const { x, y } = getCoordinates(geometry, index);
    appendShape(svg, "path", { class: "group", d: `M${x} ${y - 0.26}l.24 .42h-.48z` });
  }
  drawCircle(line.at(-1)?.[0] ?? position.lastIndex, line.length ? 0.47 : 0.25, "last");
  drawCircle(playedIndex, 0.53, "played");
}
