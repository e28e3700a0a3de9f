// What stands beside the drawing: the hubs, a column or an edge. Its buttons lead to every node and edge by keyboard.

const N_LISTED_HUBS = 15;
const MEANINGS = {
  cause: (tail, head) => `${tail} causes ${head}.`,
  "cause or confounded": (tail, head) => `${tail} causes ${head}, or something else causes both.`,
  confounded: () => "Neither causes the other. They share a cause.",
  open: () => "The direction is open.",
};

const hubs = nodes
  .map((node) => ({ node, count: neighboursOf(node).size }))
  .filter(({ count }) => count > 0)
  .sort((one, other) => other.count - one.count);

const heading = (text) => html("h3", { tabindex: -1 }, text);
const link = (text, click) => button(text, click, { class: "link" });

function hubsPanel(explorer) {
  const items = hubs
    .slice(0, N_LISTED_HUBS)
    .map(({ node, count }) => html("li", {}, link(node.name, () => explorer.goTo(node)), ` ${counted(count, "neighbour")}`));
  return [heading("Hubs"), items.length ? html("ol", { "data-part": "hubs" }, items) : html("p", {}, "No column has a neighbour.")];
}

function nodePanel(explorer, node) {
  const { beliefs, constraints } = explorer;
  const size = (edge) => Math.abs(edge.effect ?? 0);
  const items = [...node.edges]
    .sort((one, other) => size(other) - size(one))
    .map((edge) => html("li", {}, link(edgeName(edge), () => explorer.goTo(edge)), " ", edge.figures?.split(/[ ,]/)[0]));
  const knowledge = html("div");
  const chooseOther = ({ target }) => {
    const other = nodes.find((own) => own.name === target.value && own !== node && !own.isHidden);
    knowledge.replaceChildren(...(other ? [constraints.control(node, other)] : []));
  };
  return [
    heading(node.name),
    node.isHidden && html("p", {}, "A hidden cause, which no column holds."),
    beliefs && html("div", { "data-part": "answer" }, beliefs.answerOf(node)),
    beliefs && html("div", {}, node.variables.map((variable) => beliefs.formOf(variable))),
    items.length ? button("Show just its neighbours", () => explorer.showAround(node)) : html("p", {}, "It has no edge."),
    html("ul", { "data-part": "edges" }, items),
    !node.isHidden && html("label", {}, "An edge to any column ", html("input", { list: "column-names", input: chooseOther })),
    knowledge,
  ];
}

function edgePanel(explorer, edge) {
  const { tail, head } = edge;
  const facts = [
    ["Relation", MEANINGS[edge.relation](tail.name, head.name)],
    ["Arrow", edge.support && `from ${edge.support}`],
    ["Effect", edge.figures],
    ["Strength", edge.strength !== null && percent(edge.strength)],
  ];
  const rows = facts.filter(([, text]) => text).map(([label, text]) => html("tr", {}, html("th", { scope: "row" }, label), html("td", {}, text)));
  const canConstrain = !edge.lag && !tail.isHidden && !head.isHidden;
  return [
    heading(edgeName(edge)),
    html("table", {}, rows),
    canConstrain && explorer.constraints.control(tail, head),
    edge.picture && relationPicture(edge.picture),
    html("p", {}, edge.words),
    html("p", {}, "Go to ", link(tail.name, () => explorer.goTo(tail)), " or ", link(head.name, () => explorer.goTo(head))),
  ];
}
