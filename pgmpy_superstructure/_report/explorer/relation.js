// The picture of an edge, from the summaries that summaries.py made: a line for each group of rows.

// From light to dark, so that the order shows without colour.
const SHADES = ["#f0e442", "#e69f00", "#56b4e9", "#009e73", "#0072b2", "#3d2b56", "#000000"];
const PICTURE = { width: 280, left: 84, right: 236, lineHeight: 20 };

function relationPicture(picture) {
  const { groups, moments } = picture;
  const lines = groups.map((group, at) =>
    svg(
      "g",
      { transform: `translate(0 ${PICTURE.lineHeight * (at + 1.5)})` },
      svg("text", { x: PICTURE.left - 8, class: "end" }, svg("title", {}, group.label), shortened(group.label, 12)),
      moments ? momentMarks(picture, at) : shareMarks(picture, at),
      svg("text", { x: PICTURE.width, class: "end faint" }, group.rows.toLocaleString("en")),
    ),
  );
  const titles = [
    svg("text", { y: 10, class: "faint" }, shortened(picture.across, 34)),
    svg("text", { x: PICTURE.width, y: 10, class: "end faint" }, "rows"),
  ];
  const bottom = PICTURE.lineHeight * (groups.length + 1);
  const frame = { viewBox: `0 0 ${PICTURE.width} ${bottom + (moments ? 22 : 2)}`, role: "img" };
  const drawn = svg("svg", { ...frame, "aria-label": pictureInWords(picture) }, titles, lines, moments && axis(picture, bottom));
  const caption = moments ? `The mean of ${picture.up}, and a deviation either way.` : `${picture.up}: `;
  const key = (picture.states ?? []).map((state, at) =>
    html("span", { class: "key" }, html("i", { style: `background: ${shadeOf(picture, at)}` }), state),
  );
  return html("figure", { class: "relation" }, drawn, html("figcaption", {}, caption, key, " No other column is allowed for here."));
}

function shadeOf({ states }, at) {
  return states.length === 2 ? [SHADES[1], SHADES[4]][at] : SHADES[at];
}

function rangeOf({ moments }) {
  const least = Math.min(...moments.map(([middle, deviation]) => middle - deviation));
  const greatest = Math.max(...moments.map(([middle, deviation]) => middle + deviation));
  const place = (value) => PICTURE.left + ((PICTURE.right - PICTURE.left) * (value - least)) / (greatest - least || 1);
  return { least, greatest, place };
}

function momentMarks(picture, at) {
  const { place } = rangeOf(picture);
  const [middle, deviation] = picture.moments[at];
  return [
    svg("path", { d: `M${place(middle - deviation)} 0H${place(middle + deviation)}`, stroke: "#9ccbea", "stroke-width": 5 }),
    svg("circle", { cx: place(middle), r: 4, fill: "#0072b2" }, svg("title", {}, `${middle} ± ${deviation}`)),
  ];
}

function shareMarks(picture, at) {
  let left = PICTURE.left;
  return picture.shares[at].map((share, state) => {
    const width = share * (PICTURE.right - PICTURE.left);
    const bar = { x: left, y: -8, width, height: 16, fill: shadeOf(picture, state), stroke: "#fff" };
    left += width;
    return svg("rect", bar, svg("title", {}, `${picture.states[state]}: ${percent(share)}`));
  });
}

function axis(picture, y) {
  const { least, greatest, place } = rangeOf(picture);
  const ticks = [least, (least + greatest) / 2, greatest].map((value) =>
    svg("text", { x: place(value), y: y + 12, class: "middle" }, figure(value, 10 * (greatest - least))),
  );
  return [svg("path", { d: `M${PICTURE.left} ${y}H${PICTURE.right}`, stroke: "#8794a1" }), ...ticks];
}

function pictureInWords({ across, up, groups, moments, states, shares }) {
  const figures = (at) => (moments ? `mean ${moments[at][0]}` : states.map((state, k) => `${state} ${percent(shares[at][k])}`).join(", "));
  return `${up} by ${across}. ${groups.map((group, at) => `At ${group.label}: ${figures(at)}.`).join(" ")}`;
}
