// The network as SVG, which can be zoomed, dragged and saved. Its style is inside it, so that a saved file has it too.

const FONT = "13px Helvetica, Arial, sans-serif";
const LONGEST_LABEL = 28;
const LEAST_READABLE_ZOOM = 0.45; // further out, a node is a dot, and only hubs have names
const N_NAMED_HUBS = 12;
const MARGIN = 24;
const ARROW_LENGTH = 10;

// The colours are Okabe and Ito's, and each has a line style of its own.
const DRAWING_STYLE = `
  .network text { font: ${FONT}; fill: #1f262d; text-anchor: middle; dominant-baseline: central; }
  .network .box { fill: #eef2f6; stroke: #8794a1; }
  .network .hidden-cause .box { fill: #fff; stroke-dasharray: 4 3; }
  .network .target .box { fill: #ffe2a8; }
  .network .chosen .box, .network .chosen .dot { stroke: #1f262d; stroke-width: 3; }
  .network .edge { color: #3d4650; }
  .network .line { fill: none; stroke: currentColor; vector-effect: non-scaling-stroke; }
  .network .positive { color: #0072b2; }
  .network .negative { color: #d55e00; }
  .network .negative .line { stroke-dasharray: 7 4; }
  .network .unsigned { color: #6b7580; }
  .network .unsigned .line { stroke-dasharray: 2 3; }
  .network .tip { fill: currentColor; }
  .network .ring { fill: #fff; stroke: currentColor; stroke-width: 1.5; }
  .network .grip { fill: none; pointer-events: stroke; stroke-width: 12; vector-effect: non-scaling-stroke; }
  .network .chosen .grip { stroke: #f0e442; }
  .network .lag, .network .hub { paint-order: stroke; stroke: #fff; stroke-width: 3; }
  .network .hub { font-weight: bold; pointer-events: none; }
  .network .dot { stroke: #3d4650; stroke-width: 5; stroke-linecap: round; vector-effect: non-scaling-stroke; }
  .network.far .chosen .dot { stroke-width: 12; }
  .network .dot, .network .hubs, .network.far .face, .network.far :is(.lag, .tip, .ring) { display: none; }
  .network.far .dot, .network.far .hubs { display: inline; }
  .network.far .line { stroke-dasharray: none; stroke-opacity: .75; }
  .network.far .negative .line { stroke-dasharray: 3 2; }
  .network .belief text { font-size: 11px; }
  .network .belief .left { text-anchor: start; }
  .network .belief .right { text-anchor: end; }
  .network .share { fill: #9ccbea; }
  .network .seen .box, .network .done .box { fill: #d9d9d9; stroke: #1f262d; }
  .network .done .box { stroke-width: 3; }
  .network .stale { opacity: .35; }
`;
const SIGN_CLASSES = { 1: "positive", "-1": "negative", 0: "unsigned" };

class Drawing {
  // `choose` is told of the node or the edge that was clicked.
  constructor(canvas, choose) {
    this.canvas = canvas;
    this.camera = { x: 0, y: 0, zoom: 1 };
    this.members = [];
    this.links = [];
    this.owners = new WeakMap();
    this.edgeLayer = svg("g");
    this.nodeLayer = svg("g");
    this.hubLayer = svg("g", { class: "hubs" });
    this.scene = svg("g", {}, this.edgeLayer, this.nodeLayer);
    canvas.append(svg("style", {}, DRAWING_STYLE), this.scene, this.hubLayer);
    const ruler = Object.assign(html("canvas").getContext("2d"), { font: FONT });
    for (const node of nodes) {
      node.label = shortened(node.name, LONGEST_LABEL);
      node.width = ruler.measureText(node.label).width + 20;
      node.height = 26;
    }
    this.listen(choose);
  }

  get size() {
    return this.canvas.getBoundingClientRect();
  }

  // Lay these nodes out afresh, with the edges among them.
  show(members, layout) {
    const isMember = new Set(members);
    this.members = members;
    this.links = edges.filter((edge) => isMember.has(edge.tail) && isMember.has(edge.head));
    const nBetween = new Map();
    for (const edge of this.links) {
      const pair = [edge.tail.number, edge.head.number].sort().join();
      Object.assign(edge, { bends: [], turn: nBetween.get(pair) ?? 0 });
      nBetween.set(pair, edge.turn + 1);
    }
    const layOut = layout === "layers" ? layOutByLayers : layOutByForces;
    layOut(members, this.links, this.size.width / this.size.height || 1);
    this.nodeLayer.replaceChildren(...members.map((node) => this.placed(node)));
    this.edgeLayer.replaceChildren(...this.links.map((edge) => this.routed(edge)));
    this.fit();
  }

  elementOf(item) {
    if (!item.element) {
      item.element = item.tail ? this.edgeElement(item) : this.nodeElement(item);
      this.owners.set(item.element, item);
    }
    return item.element;
  }

  nodeElement(node) {
    const { width, height } = node;
    const box = { class: "box", x: -width / 2, y: -height / 2, width, height, rx: node.isHidden ? 13 : 5 };
    node.face = svg("g", { class: "face" }, svg("rect", box), svg("text", { y: 13 - height / 2 }, node.label));
    const kinds = `node${node.isHidden ? " hidden-cause" : ""}${node.number === view.target ? " target" : ""}`;
    return svg("g", { class: kinds }, svg("title", {}, node.name), svg("path", { class: "dot", d: "M0 0h.1" }), node.face);
  }

  edgeElement(edge) {
    edge.parts = {
      grip: svg("path", { class: "grip" }),
      line: svg("path", { class: "line" }),
      tip: edge.relation !== "open" && svg("path", { class: "tip" }),
      ring: edge.relation === "cause or confounded" && svg("circle", { class: "ring", r: 4 }),
      lag: edge.lag > 0 && svg("text", { class: "lag" }, edge.lag),
    };
    const kinds = `edge ${SIGN_CLASSES[edge.sign] ?? ""}`;
    return svg("g", { class: kinds }, svg("title", {}, edgeName(edge)), Object.values(edge.parts));
  }

  placed(node) {
    return filled(this.elementOf(node), { transform: `translate(${node.x.toFixed(1)} ${node.y.toFixed(1)})` }, []);
  }

  routed(edge) {
    const element = this.elementOf(edge);
    const through = edge.bends.length ? edge.bends : detourOf(edge);
    const start = onBorder(edge.tail, through[0] ?? edge.head);
    const end = onBorder(edge.head, through.at(-1) ?? edge.tail);
    const [afterStart, beforeEnd] = [through[0] ?? end, through.at(-1) ?? start];
    const { grip, line, tip, ring, lag } = edge.parts;
    const isBidirected = edge.relation === "confounded";
    const shortOf = (point, other, hasTip) => (hasTip ? towards(point, other, ARROW_LENGTH - 2) : point);
    const path = smoothPath([shortOf(start, afterStart, isBidirected), ...through, shortOf(end, beforeEnd, tip)]);
    grip.setAttribute("d", path);
    line.setAttribute("d", path);
    if (tip) tip.setAttribute("d", arrowhead(end, beforeEnd) + (isBidirected ? arrowhead(start, afterStart) : ""));
    const { x: cx, y: cy } = towards(start, afterStart, 4);
    if (ring) filled(ring, { cx, cy }, []);
    if (lag) filled(lag, between(between(start, end), between(afterStart, beforeEnd)), []);
    return element;
  }

  // `widthOf` gives a number from 0 to 1.
  setWidths(widthOf) {
    const thinning = this.members.length > 200 ? 0.5 : 1;
    for (const edge of this.links) edge.parts.line.setAttribute("stroke-width", thinning * (0.8 + 4 * widthOf(edge)));
  }

  setVisible(isVisible) {
    for (const item of [...this.members, ...this.links]) {
      const display = isVisible(item) ? "inline" : "none";
      if (item.element.getAttribute("display") !== display) item.element.setAttribute("display", display);
    }
    this.nameHubs();
  }

  mark(item) {
    this.chosen?.element.classList.remove("chosen");
    this.chosen = item;
    if (item) this.elementOf(item).classList.add("chosen");
    this.nameHubs();
  }

  // In the screen's own coordinates, and only where no name is in the way.
  nameHubs() {
    const { x, y, zoom } = this.camera;
    const shown = zoom < LEAST_READABLE_ZOOM ? this.members.filter(isDisplayed) : [];
    shown.sort((one, other) => (other === this.chosen) - (one === this.chosen) || other.edges.length - one.edges.length);
    const { width, height } = this.size;
    const labels = [];
    for (const node of shown) {
      const label = { x: x + zoom * node.x, y: y + zoom * node.y - 11, node };
      const isInSight = label.x > 0 && label.x < width && label.y > 0 && label.y < height;
      const isClear = (other) =>
        Math.abs(other.y - label.y) > 15 || Math.abs(other.x - label.x) > (node.width + other.node.width) / 2 - 10;
      if (isInSight && labels.every(isClear)) labels.push(label);
      if (labels.length === N_NAMED_HUBS) break;
    }
    this.hubLayer.replaceChildren(...labels.map((own) => svg("text", { class: "hub", x: own.x, y: own.y }, own.node.label)));
  }

  look(camera) {
    const { x, y, zoom } = Object.assign(this.camera, camera);
    this.scene.setAttribute("transform", `translate(${x} ${y}) scale(${zoom})`);
    this.canvas.classList.toggle("far", zoom < LEAST_READABLE_ZOOM);
    this.nameHubs();
  }

  centreOn(point, zoom) {
    const { width, height } = this.size;
    this.look({ x: width / 2 - zoom * point.x, y: height / 2 - zoom * point.y, zoom });
  }

  fit() {
    if (!this.members.length) return;
    const detours = this.links.flatMap((edge) => (edge.bends.length ? edge.bends : detourOf(edge)));
    const bounds = boundsOf([...this.members, ...detours.map(({ x, y }) => ({ x, y, width: 0, height: 0 }))]);
    const { width, height } = this.size;
    const zoom = Math.min(1.2, (width - 2 * MARGIN) / bounds.width, (height - 2 * MARGIN) / bounds.height);
    this.centreOn({ x: bounds.left + bounds.width / 2, y: bounds.top + bounds.height / 2 }, Math.max(zoom, 1e-3));
  }

  // Around a point of the canvas, by default its middle.
  zoomBy(factor, point = { x: this.size.width / 2, y: this.size.height / 2 }) {
    const { x, y, zoom } = this.camera;
    const change = Math.min(4, Math.max(1e-3, zoom * factor)) / zoom;
    this.look({ x: point.x + (x - point.x) * change, y: point.y + (y - point.y) * change, zoom: zoom * change });
  }

  // By so many pixels: a node, or else the whole scene.
  move(item, dx, dy) {
    const { x, y, zoom } = this.camera;
    if (!this.members.includes(item)) return this.look({ x: x + dx, y: y + dy });
    this.placed(Object.assign(item, { x: item.x + dx / zoom, y: item.y + dy / zoom }));
    for (const edge of this.links.filter((link) => link.tail === item || link.head === item)) {
      this.routed(Object.assign(edge, { bends: [] }));
    }
    this.nameHubs();
  }

  listen(choose) {
    const canvas = this.canvas;
    let drag = null;
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      const item = this.owners.get(event.target.closest(".node, .edge"));
      drag = { item, target: event.target, x: event.clientX, y: event.clientY, hasMoved: false };
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", ({ clientX: x, clientY: y }) => {
      if (!drag || (!drag.hasMoved && Math.hypot(x - drag.x, y - drag.y) < 4)) return;
      this.move(drag.item, x - drag.x, y - drag.y);
      Object.assign(drag, { x, y, hasMoved: true });
    });
    canvas.addEventListener("pointerup", () => {
      if (drag && !drag.hasMoved) choose(drag.item, drag.target);
      drag = null;
    });
    canvas.addEventListener("pointercancel", () => (drag = null));
    const zoomByWheel = (event) => {
      if (!event.ctrlKey && document.activeElement !== canvas) return; // the page scrolls on past the drawing
      event.preventDefault();
      const { left, top } = this.size;
      this.zoomBy(event.deltaY < 0 ? 1.2 : 1 / 1.2, { x: event.clientX - left, y: event.clientY - top });
    };
    canvas.addEventListener("wheel", zoomByWheel, { passive: false });
    canvas.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (step && event.shiftKey) this.move(this.chosen, 20 * step[0], 20 * step[1]);
      else if (step) this.move(null, -60 * step[0], -60 * step[1]);
      else if (["+", "=", "-"].includes(event.key)) this.zoomBy(event.key === "-" ? 1 / 1.4 : 1.4);
      else if (event.key === "0") this.fit();
      else if (event.key === "Escape") choose(null);
      else return;
      event.preventDefault();
    });
  }

  // What is in sight.
  asFile() {
    const { width, height } = this.size;
    const frame = { class: this.canvas.getAttribute("class"), width, height, viewBox: `0 0 ${width} ${height}` };
    const copy = svg("svg", frame, svg("rect", { width, height, fill: "#fff" }), [...this.canvas.cloneNode(true).children]);
    copy.querySelectorAll('[display="none"], .grip').forEach((element) => element.remove());
    return new XMLSerializer().serializeToString(copy);
  }
}

const isDisplayed = (item) => item.element.getAttribute("display") !== "none";
const between = (one, other) => ({ x: (one.x + other.x) / 2, y: (one.y + other.y) / 2 });
const pointText = ({ x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`;

function towards(point, other, distance) {
  const share = distance / (Math.hypot(other.x - point.x, other.y - point.y) || 1);
  return { x: point.x + share * (other.x - point.x), y: point.y + share * (other.y - point.y) };
}

function onBorder(node, other) {
  const [dx, dy] = [other.x - node.x, other.y - node.y];
  const share = Math.min(1, node.width / 2 / Math.abs(dx), node.height / 2 / Math.abs(dy));
  return { x: node.x + share * dx, y: node.y + share * dy };
}

// The points that take an edge round: to its own tail, clear of another between the same two, or past its layer. An
// edge with a lag has no place in the layers, so it bends too.
function detourOf({ tail, head, turn, lag }) {
  if (tail === head) {
    const x = tail.x + tail.width / 2 + 26 + 22 * turn;
    return [-1, 1].map((side) => ({ x, y: tail.y + side * (14 + 5 * turn) }));
  }
  const nSteps = turn + (tail.y === head.y || lag ? 1 : 0);
  if (!nSteps) return [];
  const [first, second] = tail.number < head.number ? [tail, head] : [head, tail];
  const middle = between(first, second);
  const aside = { x: middle.x + second.y - first.y, y: middle.y + first.x - second.x };
  return [towards(middle, aside, 44 * Math.ceil(nSteps / 2) * (nSteps % 2 ? 1 : -1))];
}

function smoothPath(points) {
  const inner = points.slice(1, -1);
  const curves = inner.map((point, at) => {
    const stop = at + 1 < inner.length ? between(point, inner[at + 1]) : points.at(-1);
    return `Q${pointText(point)} ${pointText(stop)}`;
  });
  return `M${pointText(points[0])}${curves.join("") || `L${pointText(points.at(-1))}`}`;
}

function arrowhead(point, from) {
  const base = towards(point, from, ARROW_LENGTH);
  const [dx, dy] = [0.45 * (point.y - base.y), 0.45 * (base.x - point.x)];
  const corners = [1, -1].map((side) => pointText({ x: base.x + side * dx, y: base.y + side * dy }));
  return `M${pointText(point)}L${corners.join("L")}Z`;
}
