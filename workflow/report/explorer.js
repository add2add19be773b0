const data = JSON.parse(document.getElementById("cells").textContent);
const [plot, layoutChoice, colourChoice, pick, keyed] = ["plot", "layout", "colouring", "pick", "keyed"].map(
  (id) => document.getElementById(id));
const decoded = (text) => new DOMParser().parseFromString(text, "text/html").body.textContent;
const offer = (select, names) => select.replaceChildren(...names.map((name, at) => new Option(name, at)));
const LONGEST_OPEN_KEY = 120;

function draw() {
  const [x, y] = data.layouts[layoutChoice.value].xy;
  const colouring = data.colourings[colourChoice.value];
  const branch = data.branches[pick.value - 1];
  const size = Math.min(7, Math.max(2.5, plot.clientWidth / Math.sqrt(x.length) / 2));
  const picked = new Set(branch?.codes);
  const lit = (row) => !branch || picked.has(data.colourings[0].codes[row]);
  const rows = [...x.keys()].sort((a, b) => lit(a) - lit(b));
  const cells = {
    x: rows.map((row) => x[row]),
    y: rows.map((row) => y[row]),
    text: rows.map((row) =>
      [data.ids[row], ...data.colourings.map((c) => `${c.name}: ${c.names[c.codes[row]]}`)].join("<br>")),
    marker: {size, color: rows.map((row) => (lit(row) ? colouring.colours[colouring.codes[row]] : "#eceff3"))},
    mode: "markers",
    hoverinfo: "text",
  };
  const frame = {
    xaxis: {visible: false},
    yaxis: {visible: false, scaleanchor: "x"},
    margin: {l: 0, r: 0, t: 0, b: 0},
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    uirevision: layoutChoice.value,
  };
  Plotly.react(plot, [cells], frame, {responsive: true, displayModeBar: false});

  const shown = rows.filter(lit);
  const used = [...new Set(shown.map((row) => colouring.codes[row]))].sort((a, b) => a - b);
  document.getElementById("lit").textContent = branch
    ? `${branch.name}: ${branch.cells.toLocaleString("en")} cells, ${shown.length.toLocaleString("en")} drawn.` : "";
  keyed.open = used.length <= LONGEST_OPEN_KEY;
  keyed.firstChild.textContent = `${colouring.name}: key to all ${used.length}`;
  keyed.lastChild.replaceChildren(...used.map((code) => {
    const entry = document.createElement("li");
    entry.textContent = decoded(colouring.names[code]);
    entry.style.setProperty("--dot", colouring.colours[code]);
    return entry;
  }));
}

offer(layoutChoice, data.layouts.map((each) => each.name));
offer(colourChoice, data.colourings.map((each) => each.name));
offer(pick, ["All types", ...data.branches.map((each) => "\u2003".repeat(each.depth) + each.name)]);
for (const select of [layoutChoice, colourChoice, pick]) select.addEventListener("change", draw);
// After Back, a browser may have put the menus back as they were.
addEventListener("pageshow", draw);
