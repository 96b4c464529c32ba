// What is drawn, and how it is written in pose.yaml.
// An item has a role (zone, arena or ruler), a kind, and the points that define it: a rectangle's opposite corners,
// a circle's centre and a point on it, a polygon's corners, or a ruler's ends.
// A ruler measures in square pixels, so it keeps the `aspect` of the recording that it was drawn on.

const distance = ([a, b], aspect = 1) => Math.hypot((a[0] - b[0]) * aspect, a[1] - b[1]);
const rounded = (value) => Number(value.toFixed(1));

function itemOf(role, name, shape) {
  const [[kind, given]] = Object.entries(shape).filter(([, value]) => value);
  const [a, b, c, d] = given;
  const points = { rectangle: [[a, b], [c, d]], circle: [[a, b], [a + c, b]], polygon: given }[kind];
  return { role, name, kind, points };
}

function shapeOf({ kind, points }) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  if (kind === "polygon") return { polygon: points.map((point) => point.map(rounded)) };
  if (kind === "circle") return { circle: [...points[0], distance(points)].map(rounded) };
  return { rectangle: [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)].map(rounded) };
}

// A scope is the whole study, or one entry of `recordings:`. Its other settings pass through unchanged.
function scopeOf({ zones, arena, px_per_mm, ...others }) {
  const items = Object.entries(zones ?? {}).map(([name, shape]) => itemOf("zone", name, shape));
  if (arena) items.push(itemOf("arena", "arena", arena));
  if (px_per_mm) items.push({ role: "ruler", kind: "line", points: [], scale: Number(px_per_mm) });
  return { items, others };
}

function scaleOf(ruler) {
  const measured = ruler.mm > 0 ? Number((distance(ruler.points, ruler.aspect) / ruler.mm).toPrecision(5)) : undefined;
  return ruler.points.length ? measured : ruler.scale;
}

// JSON is YAML, so quoting by it keeps any name a name.
const quoted = (name) => (/^[a-z][\w-]*$/i.test(name) ? name : JSON.stringify(name));

function flow(value) {
  if (Array.isArray(value)) return `[${value.map(flow).join(", ")}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  return `{${Object.entries(value).map(([key, each]) => `${quoted(key)}: ${flow(each)}`).join(", ")}}`;
}

const indented = (heading, lines) => (lines.length ? [`${quoted(heading)}:`, ...lines.map((line) => `  ${line}`)] : []);

function linesOf({ items, others }) {
  const having = (role) => items.filter((item) => item.role === role);
  return [
    ...having("ruler").filter(scaleOf).map((ruler) => `px_per_mm: ${scaleOf(ruler)}`),
    ...having("arena").map((arena) => `arena: ${flow(shapeOf(arena))}`),
    ...indented("zones", having("zone").map((zone) => `${quoted(zone.name)}: ${flow(shapeOf(zone))}`)),
    ...Object.entries(others).map(([key, value]) => `${key}: ${flow(value)}`),
  ];
}

function yamlOf(study, recordings) {
  const entries = [...recordings].flatMap(([path, scope]) => indented(path, linesOf(scope)));
  return [...linesOf(study), ...indented("recordings", entries)].map((line) => `${line}\n`).join("");
}

function problemOf({ items }) {
  const names = items.filter((item) => item.role === "zone").map((zone) => zone.name);
  if (names.includes("")) return "A zone has no name.";
  if (names.includes(stated.reserved)) return `“${stated.reserved}” stands for what is in no zone; choose another name.`;
  if (new Set(names).size < names.length) return "Two zones have the same name.";
  if (items.some((item) => item.role === "ruler" && !scaleOf(item))) return "Type the ruler's true length.";
}
