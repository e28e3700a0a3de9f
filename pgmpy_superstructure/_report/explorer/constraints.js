// What the user says of the edges, as the rows of a file for --constraints.

class Constraints {
  constructor(list) {
    this.list = list;
    this.rows = view.constraints.map((row) => [...row]);
    this.show();
  }

  // Each choice for a pair, with the rows that it stands for.
  static choicesFor(one, other) {
    const [forwards, backwards] = [
      [one.name, other.name],
      [other.name, one.name],
    ];
    return [
      { label: "Leave it to the rows", rows: [] },
      { label: `If there is an edge, ${forwards.join(" → ")}`, rows: [["forbidden", ...backwards]] },
      { label: `If there is an edge, ${backwards.join(" → ")}`, rows: [["forbidden", ...forwards]] },
      { label: `Require ${forwards.join(" → ")}`, rows: [["required", ...forwards]] },
      { label: `Require ${backwards.join(" → ")}`, rows: [["required", ...backwards]] },
      { label: "Forbid the edge", rows: [forwards, backwards].map((arc) => ["forbidden", ...arc]) },
    ];
  }

  rowsAbout(one, other) {
    const isAbout = ([kind, ...names]) => !kind.startsWith("tier") && [one, other].every((end) => names.includes(end.name));
    return this.rows.filter(isAbout);
  }

  control(one, other) {
    const text = (rows) => rows.map((row) => JSON.stringify(row)).sort().join();
    const choices = Constraints.choicesFor(one, other);
    const present = text(this.rowsAbout(one, other));
    const options = choices.map(({ label, rows }) => html("option", { selected: text(rows) === present }, label));
    const change = (event) => this.replace(this.rowsAbout(one, other), choices[event.target.selectedIndex].rows);
    return html("label", {}, "What you know ", html("select", { "data-part": "knowledge", change }, options));
  }

  replace(oldRows, newRows) {
    this.rows = [...this.rows.filter((row) => !oldRows.includes(row)), ...newRows];
    this.show();
  }

  show() {
    const items = this.rows.map((row) => {
      const [kind, ...names] = row;
      const words = `${kind}: ${names.join(kind.startsWith("tier") ? ", " : " → ")}`;
      return html("li", {}, words, " ", button("Remove", () => this.replace([row], []), { "aria-label": `Remove ${words}` }));
    });
    this.list.replaceChildren(...items);
    this.list.parentElement.hidden = !items.length;
  }

  // A spreadsheet would run a cell that starts like a formula. The reader takes the apostrophe off again.
  asFile() {
    const cell = (text) => `"${(/^[=+\-@']/.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;
    return `\ufeffconstraint,from,to\n${this.rows.map((row) => `${row.map(cell).join(",")}\n`).join("")}`;
  }
}
