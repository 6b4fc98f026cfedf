const axis = { automargin: true, gridcolor: "#e8edf1", zerolinecolor: "#c4ccd4", title: { standoff: 8 }, exponentformat: "none" };
const template = {
  layout: {
    font: { family: "system-ui, sans-serif", size: 12, color: "#1c2630" },
    margin: { l: 50, r: 15, t: 15, b: 45 },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" },
    modebar: { orientation: "v" },
    xaxis: axis,
    yaxis: axis,
  },
};
const config = { responsive: true, displaylogo: false, modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]] };

// A hidden chart has no size, so each is drawn when it first shows.
async function drawShown() {
  for (const element of document.querySelectorAll(".charts:not([hidden]) .chart:empty")) {
    const figure = JSON.parse(element.nextElementSibling.textContent);
    await Plotly.newPlot(element, figure.data, { height: 340, template, ...figure.layout }, config);
  }
  document.body.dataset.drawn = "true";
}

for (const picker of document.querySelectorAll(".picker")) {
  const select = picker.querySelector("select");
  select.selectedIndex = 0;
  select.addEventListener("change", () => {
    picker.querySelectorAll(".charts").forEach((charts, index) => (charts.hidden = index !== select.selectedIndex));
    drawShown();
  });
}
drawShown();
