// Draws each chart as it nears the screen, and saves charts and the workbook as files.

const OPTIONS = { actions: false, renderer: "svg" };
const drawn = new Map();

function specOf(figure) {
  const { spec, views, headings } = JSON.parse(figure.querySelector("script").textContent);
  const { label, cut, columns } = views[figure.querySelector("select")?.selectedIndex ?? 0];
  const names = Object.keys(columns);
  const rows = columns[names[0]].map((_, row) =>
    Object.fromEntries(names.map((name) => [name, columns[name][row]])),
  );
  return { spec: { ...spec, datasets: { ...spec.datasets, rows } }, label, cut, headings };
}

// A point's own numbers, under the headings that a table would give them.
const tooltipOf = (headings) => ({
  formatTooltip: (row, escape) => {
    const shown = Object.keys(headings).filter((name) => (row[name] ?? "") !== "");
    const line = (name) =>
      `<tr><td class="key">${escape(headings[name])}</td><td class="value">${escape(row[name])}</td></tr>`;
    return `<table>${shown.map(line).join("")}</table>`;
  },
});

async function draw(figure) {
  const chart = figure.querySelector(".chart");
  const earlier = drawn.get(figure);
  const drawing = (async () => {
    (await earlier)?.finalize();
    chart.dataset.state = "drawing";
    const { spec, headings } = specOf(figure);
    const result = await vegaEmbed(chart, spec, { ...OPTIONS, tooltip: tooltipOf(headings) });
    chart.dataset.state = "drawn";
    return result;
  })();
  drawn.set(figure, drawing);
  return drawing;
}

function save(name, type, content) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// A saved chart leaves the page, so it takes its title and its marks along.
async function saveChart(figure) {
  const { spec, label, cut } = specOf(figure);
  const title = figure.querySelector(".title").textContent;
  const marks = [...figure.querySelectorAll(".mark")].map((mark) => mark.textContent.toUpperCase());
  const subtitle = [...marks, figure.dataset.owner, label, cut].filter(Boolean).join(" · ");
  const titled = { ...spec, title: { text: title, subtitle } };
  const apart = await vegaEmbed(document.createElement("div"), titled, OPTIONS);
  const svg = await apart.view.toSVG();
  apart.finalize();
  const name = `${figure.dataset.owner} ${title} ${label}`.match(/[\p{L}\p{N}]+/gu).join("_");
  save(`${name.slice(0, 120)}.svg`, "image/svg+xml", svg);
}

const nearing = new IntersectionObserver(
  (entries) => {
    for (const { isIntersecting, target } of entries) {
      if (isIntersecting && !drawn.has(target)) draw(target);
    }
  },
  { rootMargin: "600px" },
);

const charts = [...document.querySelectorAll("figure:has(.chart)")];
for (const figure of charts) {
  nearing.observe(figure);
  figure.querySelector("button.svg").onclick = () => saveChart(figure);
}

for (const select of document.querySelectorAll("figure select")) {
  const figure = select.closest("figure");
  select.onchange = () => {
    figure.querySelectorAll(".view").forEach((view, n) => (view.hidden = n !== select.selectedIndex));
    if (charts.includes(figure)) draw(figure);
  };
}

document.getElementById("workbook").onclick = ({ target }) => {
  const text = atob(document.getElementById("workbook-data").textContent);
  const type = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
  save(target.dataset.name, type, Uint8Array.from(text, (letter) => letter.charCodeAt(0)));
};

const unfold = () => document.querySelectorAll(".more").forEach((fold) => (fold.open = true));
addEventListener("beforeprint", unfold);

document.getElementById("print").onclick = async () => {
  unfold();
  for (const figure of charts) await (drawn.get(figure) ?? draw(figure));
  print();
};
