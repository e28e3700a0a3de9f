// A layout by layers, after Sugiyama, Tagawa and Toda (1981): tails lie above their heads.
// It gives each node an x and a y, and each edge that passes a layer its `bends`.

const LAYER_GAP = 46;
const NODE_GAP = 18;
const SWEEPS = 12;

function layOutByLayers(members, links, aspect) {
  const arcs = links.filter((edge) => edge.tail !== edge.head && !edge.lag);
  const joined = new Set(arcs.flatMap((edge) => [edge.tail, edge.head]));
  const depths = depthsOf([...joined], arcs);
  const layers = [];
  const place = (depth, width, height) => {
    const own = { depth, width, height, above: [], below: [] };
    (layers[depth] ??= []).push(own);
    return own;
  };
  const places = new Map([...joined].map((node) => [node, place(depths.get(node), node.width, node.height)]));
  for (const edge of arcs) {
    const chain = [places.get(edge.tail)];
    for (let depth = depths.get(edge.tail) + 1; depth < depths.get(edge.head); depth++) chain.push(place(depth, 0, 0));
    edge.bends = chain.slice(1);
    chain.push(places.get(edge.head));
    for (let at = 1; at < chain.length; at++) {
      chain[at].above.push(chain[at - 1]);
      chain[at - 1].below.push(chain[at]);
    }
  }

  const filledLayers = layers.filter(Boolean);
  for (const layer of filledLayers) spread(layer, () => 0);
  for (let sweep = 0; sweep < 2 * SWEEPS; sweep++) {
    const isDownwards = sweep % 2 === 0;
    const mayReorder = sweep < SWEEPS;
    for (const layer of isDownwards ? filledLayers : [...filledLayers].reverse()) {
      for (const own of layer) {
        const others = mayReorder ? own[isDownwards ? "above" : "below"] : [...own.above, ...own.below];
        own.wanted = others.length ? mean(others.map((other) => other.x)) : own.x;
      }
      if (mayReorder) layer.sort((one, other) => one.wanted - other.wanted);
      spread(layer, (own) => own.wanted);
    }
  }

  // A node with no arc goes at the end of the layer that has most room.
  const endOf = (layer) => (layer.length ? layer.at(-1).x + layer.at(-1).width / 2 : 0);
  for (const node of members.filter((member) => !joined.has(member))) {
    if (filledLayers.length ** 2 < members.length - joined.size) filledLayers.push([]);
    const layer = filledLayers.reduce((best, own) => (endOf(own) < endOf(best) ? own : best));
    places.set(node, { width: node.width, height: node.height, x: endOf(layer) + NODE_GAP + node.width / 2 });
    layer.push(places.get(node));
  }

  const heights = filledLayers.map((layer) => layer.reduce((most, own) => Math.max(most, own.height), 0));
  // Whichever way the canvas has room to spare, the gaps grow.
  const width = boundsOf([...places.values()]).width;
  const roomy = width / aspect / heights.length - mean(heights);
  const stretch = Math.min(2, Math.max(1, (aspect * heights.length * (mean(heights) + LAYER_GAP)) / width / 1.2));
  let top = 0;
  filledLayers.forEach((layer, at) => {
    for (const own of layer) Object.assign(own, { x: stretch * own.x, y: top + heights[at] / 2 });
    top += heights[at] + Math.max(LAYER_GAP, roomy);
  });
  for (const [node, { x, y }] of places) Object.assign(node, { x, y });
}

// The longest path down to each node. A node with no parent then sinks to just above its children.
function depthsOf(members, arcs) {
  const children = new Map(members.map((node) => [node, []]));
  const nWaiting = new Map(members.map((node) => [node, 0]));
  for (const { tail, head } of arcs.filter((edge) => edge.relation !== "confounded")) {
    children.get(tail).push(head);
    nWaiting.set(head, nWaiting.get(head) + 1);
  }
  const depths = new Map(members.map((node) => [node, 0]));
  const sources = members.filter((node) => !nWaiting.get(node));
  const ready = [...sources];
  for (const node of ready) {
    for (const child of children.get(node)) {
      depths.set(child, Math.max(depths.get(child), depths.get(node) + 1));
      nWaiting.set(child, nWaiting.get(child) - 1);
      if (!nWaiting.get(child)) ready.push(child);
    }
  }
  for (const node of sources.filter((source) => children.get(source).length)) {
    depths.set(node, Math.min(...children.get(node).map((child) => depths.get(child))) - 1);
  }
  return depths;
}

// As near as can be to where each wants to be, in their order and apart: the pool-adjacent-violators algorithm.
function spread(layer, wantedBy) {
  const blocks = [];
  let offset = 0;
  for (const own of layer) {
    own.offset = offset + own.width / 2;
    offset += own.width + NODE_GAP;
    const block = { total: wantedBy(own) - own.offset, size: 1 };
    while (blocks.length && blocks.at(-1).total / blocks.at(-1).size > block.total / block.size) {
      const before = blocks.pop();
      block.total += before.total;
      block.size += before.size;
    }
    blocks.push(block);
  }
  const shifts = blocks.flatMap((block) => Array(block.size).fill(block.total / block.size));
  layer.forEach((own, at) => (own.x = own.offset + shifts[at]));
}
