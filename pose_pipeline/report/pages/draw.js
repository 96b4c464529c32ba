// The drawing board and its list.

const byId = (id) => document.getElementById(id);
const board = byId("board");
const study = scopeOf(stated.study);
const recordings = new Map(stated.entries.map(([path, settings]) => [path, scopeOf(settings)]));
const tool = { role: "zone", kind: "rectangle" };
let draft = null; // The item being drawn.
let held = null; // The item and point being dragged.

const HINTS = {
  rectangle: "Drag from one corner to the opposite one.",
  circle: "Drag from the centre outwards.",
  polygon: "Click each corner. Click the first again, or press Enter, to finish; Escape gives up.",
  line: "Drag along something of known length, then type that length.",
};

const shown = () => stated.recordings[byId("recording").selectedIndex];
const kindInHand = () => (tool.role === "ruler" ? "line" : tool.kind);
const screenPixel = () => 1 / board.getScreenCTM().a;

function scope() {
  if (byId("scope").value === "study") return study;
  if (!recordings.has(shown().path)) recordings.set(shown().path, scopeOf({}));
  return recordings.get(shown().path);
}

function colourOf(item, index) {
  return item.role === "zone" ? stated.colours[index % stated.colours.length] : { arena: "#7d8ba1", ruler: "#ff2d55" }[item.role];
}

function drawn(tag, attributes) {
  const element = document.createElementNS(board.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return board.lastElementChild.appendChild(element);
}

function drawItem(item, colour, inherited) {
  if (!item.points.length) return;
  const style = { class: inherited ? "shape inherited" : "shape", stroke: colour, fill: item.role === "zone" ? colour : "none" };
  const [[x0, y0], [x1, y1] = [x0, y0]] = item.points;
  const corners = item.kind === "rectangle" ? [[x0, y0], [x1, y0], [x1, y1], [x0, y1]] : item.points;
  const outline =
    item.kind === "circle"
      ? drawn("circle", { ...style, cx: x0, cy: y0, r: distance(item.points) })
      : drawn(item === draft && item.kind === "polygon" ? "polyline" : "polygon", { ...style, points: corners.join(" ") });
  const box = outline.getBBox();
  const label = drawn("text", { x: box.x + box.width / 2, y: box.y + 18 * screenPixel(), "font-size": 14 * screenPixel() });
  label.textContent = item.role === "ruler" ? `${rounded(distance(item.points, item.aspect))} px` : item.name;
  for (const [index, [cx, cy]] of inherited ? [] : item.points.entries()) {
    drawn("circle", { class: "handle", stroke: colour, cx, cy, r: 5 * screenPixel() }).grip = { item, index };
  }
}

function drawBoard() {
  board.lastElementChild.replaceChildren();
  const other = scope() === study ? recordings.get(shown().path) : study;
  other?.items.forEach((item, index) => drawItem(item, colourOf(item, index), true));
  [...scope().items, ...(draft ? [draft] : [])].forEach((item, index) => drawItem(item, colourOf(item, index), false));
  byId("yaml").value = yamlOf(study, recordings);
  const mistake = [study, ...recordings.values()].map(problemOf).find(Boolean);
  const overruled = shown().metadata_px_per_mm && scope().items.some((item) => item.role === "ruler");
  byId("problem").textContent = mistake ?? (overruled ? "metadata.csv gives this recording a px_per_mm, which wins over the ruler." : "");
  byId("problem").hidden = !byId("problem").textContent;
  byId("copy").disabled = Boolean(mistake);
  byId("copy").textContent = "Copy";
}

function made(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function field(item, key, properties) {
  const oninput = ({ target }) => {
    item[key] = target.value.trim();
    drawBoard();
  };
  return made("input", { value: item[key] ?? "", required: true, oninput, ...properties });
}

function rowOf(item, index) {
  let content = made("span", {}, item.role === "arena" ? "arena" : `${item.scale} px per mm`);
  if (item.role === "zone") content = field(item, "name", { ariaLabel: "Zone name" });
  if (item.role === "ruler" && item.points.length) {
    content = made("label", {}, "ruler ", field(item, "mm", { type: "number", min: 0, step: "any" }), " mm");
  }
  const onclick = () => {
    scope().items.splice(index, 1);
    refresh();
  };
  const dot = made("span", { className: "dot", style: `background: ${colourOf(item, index)}` });
  return made("li", {}, dot, content, made("button", { onclick }, "Remove"));
}

function refresh() {
  for (const button of byId("tools").querySelectorAll("button")) {
    button.ariaPressed = button.dataset.role === tool.role || button.dataset.kind === kindInHand();
  }
  const purpose = tool.role === "arena" ? " Whatever is detected outside the arena is ignored." : "";
  byId("hint").textContent = HINTS[kindInHand()] + purpose + " Drag a handle to adjust; hold Shift to draw over one.";
  byId("items").replaceChildren(...scope().items.map(rowOf));
  drawBoard();
}

function showRecording() {
  const { width, height, picture } = shown();
  board.setAttribute("viewBox", `-0.5 -0.5 ${width} ${height}`);
  for (const [name, value] of Object.entries({ width, height, href: picture })) board.firstElementChild.setAttribute(name, value);
  draft = null;
  refresh();
}

function placeOf(event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(board.getScreenCTM().inverse());
  return [x, y];
}

function newItem(points) {
  let number = 1;
  while (scope().items.some((item) => item.name === `zone_${number}`)) number++;
  const name = tool.role === "zone" ? `zone_${number}` : tool.role;
  return { role: tool.role, name, kind: kindInHand(), points, aspect: shown().pixel_aspect };
}

function finish() {
  const item = draft;
  draft = null;
  const [[x0, y0], [x1, y1] = [x0, y0]] = item.points;
  const size = item.kind === "rectangle" ? Math.min(Math.abs(x1 - x0), Math.abs(y1 - y0)) : Math.hypot(x1 - x0, y1 - y0);
  const isWhole = item.kind === "polygon" ? item.points.length >= 3 : size > 3 * screenPixel();
  if (isWhole) scope().items = [...scope().items.filter((each) => each.role === "zone" || each.role !== item.role), item];
  refresh();
  if (isWhole) byId("items").lastElementChild.querySelector("input")?.select();
}

board.onpointerdown = (event) => {
  const grip = event.shiftKey ? null : event.target.grip;
  event.preventDefault();
  document.activeElement.blur();
  board.setPointerCapture(event.pointerId);
  if (draft && grip?.item === draft) return finish();
  if (draft) draft.points.push(placeOf(event));
  else if (grip && (tool.role !== "ruler" || grip.item.role === "ruler")) held = grip;
  else if (kindInHand() === "polygon") draft = newItem([placeOf(event)]);
  else held = { item: (draft = newItem([placeOf(event), placeOf(event)])), index: 1 };
  drawBoard();
};

board.onpointermove = (event) => {
  if (!held) return;
  const { item, index } = held;
  const [x, y] = placeOf(event);
  if (item.kind === "circle" && index === 0) {
    const [[x0, y0], [x1, y1]] = item.points;
    item.points[1] = [x1 + x - x0, y1 + y - y0];
  }
  item.points[index] = [x, y];
  drawBoard();
};

board.onpointerup = () => {
  if (held && held.item === draft) finish();
  held = null;
};

document.onkeydown = ({ key }) => {
  if (key === "Enter" && draft) finish();
  if (key === "Escape") {
    draft = held = null;
    drawBoard();
  }
};

byId("tools").onclick = ({ target }) => {
  if (target.dataset.kind && tool.role === "ruler") tool.role = "zone";
  Object.assign(tool, target.dataset);
  draft = null;
  refresh();
};

byId("copy").onclick = async () => {
  byId("yaml").select();
  await navigator.clipboard.writeText(byId("yaml").value);
  byId("copy").textContent = "Copied";
};

byId("recording").append(...stated.recordings.map(({ path }) => new Option(path)));
byId("recording").onchange = byId("scope").onchange = showRecording;
window.onresize = drawBoard;
showRecording();
