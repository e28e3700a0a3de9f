// The explorer itself: what is drawn, what is chosen, and the controls that change those.

const MOST_IN_LAYERS = 25; // nodes, by default
const MOST_CARDS_IN_LAYERS = 10;
// With more nodes, those that have no edge are drawn only once they are searched for, and `superstructure explore`
// starts around one node.
const MOST_IN_A_SMALL_NETWORK = 60;

class Explorer {
  constructor() {
    root.hidden = false;
    document.body.classList.add("scripted");
    this.centre = null; // the node whose neighbourhood is drawn, or null for the whole network
    this.chosen = null;
    this.drawing = new Drawing(part("canvas"), (item, target) => {
      if (item?.variable) this.beliefs.clicked(item, target);
      this.choose(item);
    });
    this.constraints = new Constraints(part("constraints"));
    this.beliefs = view.variables && new Beliefs(this.drawing, () => this.showAnswer());
    const joined = nodes.filter((node) => node.edges.length);
    this.whole = nodes.length > MOST_IN_A_SMALL_NETWORK && joined.length ? joined : nodes;

    part("names").append(...nodes.map((node) => html("option", { value: node.name })));
    part("relation").append(...Object.keys(MARKS).map((relation) => html("option", {}, relation)));
    part("marks").replaceWith(...Object.entries(MARKS).map(([relation, mark]) => html("span", {}, `${mark} ${relation}`)));
    part("layout").value = this.whole.length > (this.beliefs ? MOST_CARDS_IN_LAYERS : MOST_IN_LAYERS) ? "forces" : "layers";
    const hasStrengths = edges.some((edge) => edge.strength !== null);
    for (const control of root.querySelectorAll("[data-needs-strengths]")) control.hidden = control.disabled = !hasStrengths;
    this.listen();
    const start = nodes[view.target] ?? hubs[0]?.node ?? nodes[0];
    if (this.beliefs && this.whole.length > MOST_IN_A_SMALL_NETWORK) this.centre = start;
    this.draw();
    this.choose(this.centre);
  }

  listen() {
    const on = (name, type, act) => part(name).addEventListener(type, act);
    on("search", "change", () => this.search());
    on("search", "keydown", (event) => event.key === "Enter" && this.search());
    for (const name of ["strength", "relation", "sign"]) on(name, "input", () => this.filter());
    for (const name of ["layout", "depth"]) on(name, "change", () => this.draw());
    on("width", "change", () => this.setWidths());
    on("whole", "click", () => this.showAround(null));
    on("zoom-in", "click", () => this.drawing.zoomBy(1.4));
    on("zoom-out", "click", () => this.drawing.zoomBy(1 / 1.4));
    on("fit", "click", () => this.drawing.fit());
    on("save-view", "click", () => download("network-view.svg", "image/svg+xml", this.drawing.asFile()));
    on("save-constraints", "click", () => download("constraints.csv", "text/csv", this.constraints.asFile()));
    if (this.beliefs) on("clear", "click", () => this.beliefs.clear());
    let width = this.drawing.size.width;
    new ResizeObserver(() => {
      if (width !== this.drawing.size.width) this.drawing.fit();
      width = this.drawing.size.width;
    }).observe(part("canvas").parentElement);
  }

  // The very name, or else the first that starts with the text, or else the first that holds it.
  search() {
    const typed = part("search").value;
    const text = typed.trim().toLowerCase();
    if (!text) return;
    const tests = [(name) => name === text, (name) => name.startsWith(text), (name) => name.includes(text)];
    const matches = tests.map((test) => nodes.find((node) => test(node.name.toLowerCase())));
    const found = nodes.find((node) => node.name === typed) ?? matches.find(Boolean);
    if (found) this.reveal(found);
    else part("status").textContent = `No column has “${typed}” in its name.`;
  }

  // For a button of the panel, which is gone once it is pressed.
  goTo(item) {
    this.reveal(item);
    part("panel").querySelector("h3").focus({ preventScroll: true });
  }

  // In a network that is too large to read, a node is shown among its neighbours.
  reveal(item) {
    const { members, links, camera } = this.drawing;
    const isDrawn = item.tail ? links.includes(item) : members.includes(item);
    const isLost = !item.tail && (this.centre || camera.zoom < LEAST_READABLE_ZOOM);
    if (!isDrawn || isLost) this.showAround(item.tail ?? item);
    else if (!item.tail && members.length > MOST_IN_LAYERS) this.drawing.centreOn(item, Math.max(camera.zoom, 0.8));
    this.choose(item);
  }

  showAround(node) {
    this.centre = node;
    this.draw();
    if (!node) part("canvas").focus({ preventScroll: true });
  }

  draw() {
    const near = new Set(this.centre ? [this.centre] : []);
    for (let step = 0; step < Number(part("depth").value); step++) {
      for (const node of [...near]) neighboursOf(node).forEach((other) => near.add(other));
    }
    part("around").hidden = !this.centre;
    part("centre").textContent = this.centre?.name ?? "";
    this.drawing.show(this.centre ? nodes.filter((node) => near.has(node)) : this.whole, part("layout").value);
    this.setWidths();
    this.filter();
    this.beliefs?.update();
  }

  setWidths() {
    const isByEffect = part("width").value === "effect";
    this.drawing.setWidths((edge) => (isByEffect ? Math.min(1, Math.abs(edge.effect ?? 0.15)) : edge.strength));
  }

  // A node goes with the last of its edges.
  filter() {
    const least = part("strength").value / 100;
    const [relation, sign] = [part("relation").value, part("sign").value];
    const passes = (edge) =>
      (edge.strength ?? 1) >= least && (!relation || edge.relation === relation) && (!sign || `${edge.sign ?? 0}` === sign);
    const { members, links } = this.drawing;
    const kept = links.filter(passes);
    const isFiltered = kept.length < links.length;
    const visible = new Set([...kept, ...(isFiltered ? kept.flatMap((edge) => [edge.tail, edge.head]) : members)]);
    if (this.centre) visible.add(this.centre);
    this.drawing.setVisible((item) => visible.has(item));
    part("least").textContent = `${part("strength").value}%`;
    const shown = `${kept.length.toLocaleString("en")} of ${counted(edges.length, "edge")}`;
    part("status").textContent = `${shown}, and ${(visible.size - kept.length).toLocaleString("en")} of ${counted(nodes.length, "variable")}`;
  }

  choose(item) {
    this.chosen = item;
    this.drawing.mark(item);
    const contents = !item ? hubsPanel(this) : item.tail ? edgePanel(this, item) : nodePanel(this, item);
    const back = item && link("Back to the hubs", () => (this.choose(null), part("panel").querySelector("h3").focus()));
    part("panel").replaceChildren(...[...contents, back && html("p", {}, back)].filter(Boolean));
  }

  // Just the figures, so that a field which is being typed in stays.
  showAnswer() {
    part("answer")?.replaceChildren(...this.beliefs.answerOf(this.chosen));
  }
}

new Explorer();
