// A layout by forces: every two nodes are held by a spring as long as the shortest path between them.
// An edge with a larger effect is shorter, so that columns which go closely together lie together.
// The springs relax by stochastic gradient descent (Zheng, Pawar and Goodman 2019), with a fixed seed.

const MOST_PULLS = 1.2e7; // in all rounds; about a quarter of a second
const ROUNDS = 30;
const PART_GAP = 30;
const SHORTEST = 2;
const LONGEST = 7;

const lengthOf = (edge) => Math.round(Math.min(LONGEST, Math.max(SHORTEST, 1 / Math.abs(edge.effect ?? 0.3))));

function layOutByForces(members, links, aspect) {
  const adjacent = new Map(members.map((node) => [node, []]));
  for (const edge of links) {
    adjacent.get(edge.tail).push([edge.head, lengthOf(edge)]);
    adjacent.get(edge.head).push([edge.tail, lengthOf(edge)]);
  }
  const unplaced = new Set(members);
  const parts = [];
  for (const start of unplaced) {
    const reached = new Set([start]);
    for (const node of reached) adjacent.get(node).forEach(([other]) => reached.add(other));
    reached.forEach((node) => unplaced.delete(node));
    parts.push([...reached]);
  }
  for (const own of parts) {
    relax(own, pathLengths(own, adjacent), aspect);
    separate(own);
  }
  pack(parts, aspect);
}

// A square matrix, row after row.
function pathLengths(members, adjacent) {
  const places = new Map(members.map((node, place) => [node, place]));
  const lists = members.map((node) => adjacent.get(node).map(([other, length]) => [places.get(other), length]));
  const lengths = new Uint16Array(members.length ** 2);
  for (let start = 0; start < members.length; start++) {
    const row = lengths.subarray(start * members.length, (start + 1) * members.length);
    const queue = [start];
    for (const reached of queue) {
      for (const [next, length] of lists[reached]) {
        if (next === start || (row[next] && row[next] <= row[reached] + length)) continue;
        row[next] = row[reached] + length;
        queue.push(next);
      }
    }
  }
  return lengths;
}

function relax(members, lengths, aspect) {
  const count = members.length;
  let state = 1;
  const random = () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  const xs = Float64Array.from(members, random);
  const ys = Float64Array.from(members, random);
  const pull = (one, other, step) => {
    const length = lengths[one * count + other];
    if (!length) return;
    const dx = xs[one] - xs[other];
    const dy = ys[one] - ys[other];
    const distance = Math.sqrt(dx * dx + dy * dy) || 1;
    const share = (Math.min(1, step / (length * length)) * (distance - length)) / (2 * distance);
    xs[one] -= share * dx;
    ys[one] -= share * dy;
    xs[other] += share * dx;
    ys[other] += share * dy;
  };
  // Where there are too many pairs, they are sampled. Neighbours, whose springs are the stiffest, always pull.
  const places = new Map(members.map((node, place) => [node, place]));
  const neighbours = members.flatMap((node, one) =>
    [...neighboursOf(node)].filter((other) => places.has(other)).map((other) => [one, places.get(other)]),
  );
  const nPulls = Math.min(count * count, MOST_PULLS / ROUNDS);
  const longest = lengths.reduce((most, length) => Math.max(most, length), 1);
  for (let round = 0; round < ROUNDS; round++) {
    const step = longest ** 2 * (0.2 / longest ** 2) ** (round / (ROUNDS - 1));
    const makeUp = (count * count) / nPulls;
    for (let at = 0; at < nPulls; at++) pull(Math.floor(random() * count), Math.floor(random() * count), step * makeUp);
    for (const [one, other] of neighbours) pull(one, other, step);
  }

  // Each node gets room for itself and its edges, and a near neighbour lies clear of it.
  const [width, height] = ["width", "height"].map((side) => mean(members.map((node) => node[side])));
  const areaNeeded = count * (width + 1.5 * LAYER_GAP) * (height + 1.5 * LAYER_GAP);
  const unit = Math.sqrt(areaNeeded) / longest;
  const across = Math.max(unit * Math.sqrt(aspect), (width + LAYER_GAP) / (SHORTEST + 1));
  const down = Math.max(unit / Math.sqrt(aspect), (height + LAYER_GAP) / (SHORTEST + 1));
  members.forEach((node, at) => Object.assign(node, { x: xs[at] * across, y: ys[at] * down }));
}

// Push boxes that overlap apart, the shorter way.
function separate(members) {
  const widest = members.reduce((most, node) => Math.max(most, node.width), 0) + NODE_GAP;
  for (let round = 0, hasMoved = true; hasMoved && round < 2 * ROUNDS; round++) {
    hasMoved = false;
    members.sort((one, other) => one.x - other.x);
    members.forEach((one, first) => {
      for (let at = first + 1; at < members.length && members[at].x - one.x < widest; at++) {
        const other = members[at];
        const across = (one.width + other.width) / 2 + NODE_GAP - Math.abs(other.x - one.x);
        const down = (one.height + other.height) / 2 + NODE_GAP - Math.abs(other.y - one.y);
        if (across < 1 || down < 1) continue;
        const axis = across < down ? "x" : "y";
        const shift = (Math.min(across, down) / 2) * (other[axis] < one[axis] ? -1 : 1);
        one[axis] -= shift;
        other[axis] += shift;
        hasMoved = true;
      }
    });
  }
}

function boundsOf(boxes) {
  const bounds = { left: Infinity, top: Infinity, right: -Infinity, bottom: -Infinity };
  for (const { x, y, width, height } of boxes) {
    bounds.left = Math.min(bounds.left, x - width / 2);
    bounds.top = Math.min(bounds.top, y - height / 2);
    bounds.right = Math.max(bounds.right, x + width / 2);
    bounds.bottom = Math.max(bounds.bottom, y + height / 2);
  }
  return { ...bounds, width: bounds.right - bounds.left, height: bounds.bottom - bounds.top };
}

// On shelves, the tallest first.
function pack(parts, aspect) {
  const boxes = parts.map((members) => ({ members, ...boundsOf(members) }));
  boxes.sort((one, other) => other.height - one.height);
  const area = boxes.reduce((sum, box) => sum + (box.width + PART_GAP) * (box.height + PART_GAP), 0);
  const shelfWidth = boxes.reduce((most, box) => Math.max(most, box.width), Math.sqrt(area * aspect));
  let [left, top, shelfHeight] = [0, 0, 0];
  for (const box of boxes) {
    if (left + box.width > shelfWidth) [left, top, shelfHeight] = [0, top + shelfHeight + PART_GAP, 0];
    for (const node of box.members) Object.assign(node, { x: node.x - box.left + left, y: node.y - box.top + top });
    left += box.width + PART_GAP;
    shelfHeight = Math.max(shelfHeight, box.height);
  }
}
