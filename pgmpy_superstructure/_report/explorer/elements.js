// What all parts of the explorer share. The scripts are joined into one module, in the order that view.py gives.
// Users' text only ever becomes a text node or an attribute's value.

const view = JSON.parse(document.getElementById("network-view").textContent);
const root = document.querySelector(".explorer");
const part = (name) => root.querySelector(`[data-part="${name}"]`);

const nodes = view.nodes.map((node, number) => ({ ...node, number, edges: [] }));
const edges = view.edges.map((edge) => ({ ...edge, tail: nodes[edge.tail], head: nodes[edge.head] }));
for (const edge of edges) {
  for (const end of new Set([edge.tail, edge.head])) end.edges.push(edge);
}
const otherEnd = (edge, node) => (edge.tail === node ? edge.head : edge.tail);
const neighboursOf = (node) => new Set(node.edges.map((edge) => otherEnd(edge, node)).filter((end) => end !== node));

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const button = (label, click, attributes = {}) => html("button", { type: "button", click, ...attributes }, label);

function download(name, type, text) {
  const address = URL.createObjectURL(new Blob([text], { type }));
  html("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

// In the middle, since long names often differ only at the end.
function shortened(text, most) {
  const letters = [...text];
  const nLast = Math.floor(most / 3);
  return letters.length > most ? [...letters.slice(0, most - nLast - 1), "…", ...letters.slice(-nLast)].join("") : text;
}

const percent = (share) => `${(100 * share).toFixed(share > 0 && share < 0.1 ? 1 : 0)}%`;
const mean = (numbers) => numbers.reduce((sum, number) => sum + number, 0) / numbers.length;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// With the digits that show a difference of this size.
function figure(number, spread) {
  const decimals = spread > 0 ? 2 - Math.floor(Math.log10(spread)) : 3;
  if (decimals > 8) return number.toPrecision(3);
  return number.toLocaleString("en", { maximumFractionDigits: Math.max(0, decimals) });
}

const MARKS = { cause: "→", "cause or confounded": "o→", confounded: "↔", open: "—" };

function edgeName(edge) {
  const earlier = edge.lag ? ` (${counted(edge.lag, "step")} earlier)` : "";
  return `${edge.tail.name}${earlier} ${MARKS[edge.relation]} ${edge.head.name}`;
}
