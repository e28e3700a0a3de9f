// Under `superstructure explore`: each node's distribution, given what was seen and done. The server works them out.

const CARD = { width: 150, lineHeight: 15, mostStates: 8 };
const NODES_A_REQUEST = 40;

class Beliefs {
  // `redraw` is called once the answers have changed.
  constructor(drawing, redraw) {
    this.drawing = drawing;
    this.redraw = redraw;
    this.conditions = new Map(); // by variable: its `role`, "given" or "do", and its `value`
    this.answers = new Map();
    this.notices = new Set();
    this.round = 0;
    for (const node of nodes) node.variables = [];
    for (const variable of view.variables) nodes[variable.node].variables.push(variable);
    for (const node of nodes) {
      node.variable = node.variables.find((variable) => !variable.lag);
      if (!node.variable) continue;
      node.width = Math.max(node.width, CARD.width);
      node.height += CARD.lineHeight * Math.min(node.variable.states?.length ?? 3, CARD.mostStates) + 3;
    }
  }

  set(variable, condition) {
    if (condition) this.conditions.set(variable, condition);
    else this.conditions.delete(variable);
    this.changed();
  }

  clear() {
    this.conditions.clear();
    this.changed();
  }

  changed() {
    this.answers.clear();
    this.notices.clear();
    this.update();
  }

  // A click on a state's line says that it was seen, and another takes that back.
  clicked(node, target) {
    const state = target?.closest("[data-state]")?.dataset.state;
    if (state === undefined) return;
    const isSet = this.conditions.get(node.variable)?.value === Number(state);
    this.set(node.variable, isSet ? null : { role: "given", value: Number(state) });
  }

  // Ask about the drawn nodes that have no answer yet, from the middle of the canvas outwards.
  async update() {
    const round = ++this.round;
    const { camera, size, members } = this.drawing;
    const distance = (node) =>
      Math.hypot(camera.x + camera.zoom * node.x - size.width / 2, camera.y + camera.zoom * node.y - size.height / 2);
    const shown = members.filter((node) => node.variable);
    shown.forEach((node) => this.draw(node));
    const waiting = shown.filter(({ variable }) => !this.answers.has(variable) && !this.conditions.has(variable));
    waiting.sort((one, other) => distance(one) - distance(other));
    this.showState(waiting.length ? "Working…" : "");
    while (waiting.length) {
      const batch = waiting.splice(0, NODES_A_REQUEST);
      const reply = await this.ask(batch.map((node) => node.variable.number));
      if (round !== this.round) return;
      if (reply.error) return this.showState(reply.error);
      reply.notices.forEach((notice) => this.notices.add(notice));
      batch.forEach((node, at) => this.answers.set(node.variable, reply.answers[at]));
      batch.forEach((node) => this.draw(node));
      this.showState(waiting.length ? "Working…" : "");
    }
  }

  async ask(targets) {
    const conditions = [...this.conditions].map(([variable, condition]) => ({ variable: variable.number, ...condition }));
    const request = { method: "POST", headers: { "Content-Type": "application/json" } };
    try {
      return await (await fetch("query", { ...request, body: JSON.stringify({ targets, conditions }) })).json();
    } catch {
      return { error: "The server does not answer. Start superstructure explore again, and open its new address." };
    }
  }

  showState(words) {
    const items = [...this.conditions].map(([variable, condition]) => {
      const text = `${condition.role === "do" ? "Set" : "Seen"}: ${variable.name} = ${valueText(variable, condition)}`;
      return html("li", {}, text, " ", button("Remove", () => this.set(variable, null), { "aria-label": `Remove ${text}` }));
    });
    const refusals = new Set([...this.answers.values()].map((answer) => answer.refusal).filter(Boolean));
    const warnings = [...refusals, ...this.notices].map((text) => html("li", {}, text));
    part("conditions").replaceChildren(...items);
    part("clear").hidden = !items.length;
    part("notices").replaceChildren(...warnings);
    part("notices").hidden = !warnings.length;
    part("progress").textContent = words;
    root.setAttribute("aria-busy", words === "Working…");
    this.redraw();
  }

  draw(node) {
    const condition = this.conditions.get(node.variable);
    const answer = this.answers.get(node.variable);
    node.element.classList.toggle("seen", condition?.role === "given");
    node.element.classList.toggle("done", condition?.role === "do");
    if (!condition && !answer) return node.belief?.classList.add("stale");
    const lines = node.variable.states ? stateLines(node, condition, answer) : quantityLines(node, condition, answer);
    const top = 31 - node.height / 2;
    const placed = lines.map((line, at) => filled(line, { transform: `translate(0 ${top + CARD.lineHeight * at})` }, []));
    node.belief?.remove();
    node.belief = node.face.appendChild(svg("g", { class: "belief" }, placed));
  }

  // For the panel: the node's answer in full.
  answerOf(node) {
    const answer = this.answers.get(node.variable);
    if (!answer) return [];
    if (answer.refusal) return [html("p", { class: "refusal" }, answer.refusal)];
    const text = (value) => (node.variable.states ? `${(100 * value).toFixed(1)}%` : quantityText(answer, value));
    const rows = answer.figures.map(([label, value], at) =>
      html("tr", {}, html("th", { scope: "row" }, node.variable.states?.[at] ?? label), html("td", { class: "number" }, text(value))),
    );
    const error = answer.error > 0 && `From a sample. The standard error is up to ${answer.error.toPrecision(2)}.`;
    return [html("table", {}, rows), html("p", { class: "note" }, error)];
  }

  formOf(variable) {
    const condition = this.conditions.get(variable);
    const menu = (labels, chosen, name) =>
      html("select", { "aria-label": name }, labels.map((label, at) => html("option", { value: at, selected: at === chosen }, label)));
    const field = variable.states
      ? menu(variable.states, condition?.value, variable.name)
      : html("input", { type: "number", step: "any", required: true, "aria-label": variable.name, value: condition?.value ?? "" });
    const status = variable.statuses && menu(variable.statuses, condition?.status, "How it ended");
    const setAs = (role) => () => {
      if (field.reportValidity()) this.set(variable, { role, value: Number(field.value), status: status?.selectedIndex });
    };
    field.addEventListener("keydown", (event) => event.key === "Enter" && setAs("given")());
    const actions = [button("Seen", setAs("given")), !status && button("Set", setAs("do"))];
    return html("div", { class: "condition" }, variable.lag > 0 && `${counted(variable.lag, "step")} earlier`, field, status, actions);
  }
}

function valueText(variable, { value, status }) {
  return variable.states?.[value] ?? (variable.statuses ? `${value}, ${variable.statuses[status]}` : `${value}`);
}

function quantityText(answer, value) {
  const known = answer.figures.filter(([label, own]) => label !== "std" && own !== null).map(([, own]) => own);
  return value === null ? "not reached" : figure(value, Math.max(...known) - Math.min(...known));
}

const cardLine = (...children) => svg("g", {}, children.flat());
const cardText = (node, side, text) => svg("text", { class: side, x: (side === "left" ? -1 : 1) * (node.width / 2 - 7) }, text);

// Of many states, the likeliest.
function stateLines(node, condition, answer) {
  if (answer?.refusal) return [cardLine(svg("text", {}, "No answer: see why"))];
  const shares = node.variable.states.map((_, at) => (condition ? Number(at === condition.value) : answer.figures[at][1]));
  const nShown = shares.length > CARD.mostStates ? CARD.mostStates - 1 : shares.length;
  const likeliest = [...shares.keys()].sort((one, other) => shares[other] - shares[one]).slice(0, nShown);
  const rest = nShown < shares.length ? [cardLine(svg("text", {}, `and ${shares.length - nShown} more`))] : [];
  const room = { x: 4 - node.width / 2, y: -6.5, width: node.width - 8, height: 13 };
  return likeliest
    .sort((one, other) => one - other)
    .map((at) =>
      svg(
        "g",
        { "data-state": at },
        svg("rect", { ...room, fill: "#fff" }),
        svg("rect", { ...room, class: "share", width: room.width * shares[at] }),
        cardText(node, "left", shortened(node.variable.states[at], 16)),
        cardText(node, "right", percent(shares[at])),
      ),
    )
    .concat(rest);
}

// A box plot over the range of the data, from the quantiles that `query` gives.
function quantityLines(node, condition, answer) {
  if (condition) return [cardLine(), cardLine(svg("text", {}, `= ${valueText(node.variable, condition)}`))];
  if (answer.refusal) return [cardLine(svg("text", {}, "No answer: see why"))];
  const figures = Object.fromEntries(answer.figures);
  const text = (label) => quantityText(answer, figures[label]);
  const [least, greatest] = node.variable.range ?? [figures["2.5%"], figures["97.5%"]];
  const place = (label) => {
    const share = ((figures[label] ?? greatest) - least) / (greatest - least || 1);
    return (node.width - 14) * (Math.min(1, Math.max(0, share)) - 0.5);
  };
  const plot = cardLine(
    svg("rect", { x: 4 - node.width / 2, y: -6.5, width: node.width - 8, height: 13, fill: "#fff" }),
    svg("path", { d: `M${place("2.5%")} 0H${place("97.5%")}`, stroke: "#0072b2" }),
    svg("rect", { class: "share", x: place("25%"), y: -5, width: place("75%") - place("25%"), height: 10 }),
    svg("path", { d: `M${place("50%")} -6V6`, stroke: "#1f262d", "stroke-width": 2 }),
  );
  const middle = "mean" in figures ? ["mean", `${text("mean")} ± ${text("std")}`] : ["a quarter by", text("25%")];
  const rows = [["median", text("50%")], middle];
  return [plot, ...rows.map(([label, value]) => cardLine(cardText(node, "left", label), cardText(node, "right", value)))];
}
