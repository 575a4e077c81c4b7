// One function for each kind of plot. The data's fields are described in plots.rs and sampler.rs.

const HEIGHT = 140;
/** Where an even share lies in a rank histogram, whose top is 2.5 times that. */
const EVEN_SHARE = 0.4;

/** The way round a trace: along the greatest draws of its stretches, and back along the least. */
function outline(points) {
  const stretches = points.flatMap(([x, y], index) => (index % 2 || Number.isNaN(y) ? [] : [[x, y, points[index + 1][1]]]));
  const side = (extreme) => stretches.map(([x, ...ends]) => [x, extreme(...ends)]);
  return [...side(Math.max), ...side(Math.min).reverse()];
}

function tracePlot({ span, stride, traces, scatter }, sampler) {
  return figure("Trace", (width) => {
    const { longest, rug } = sampler;
    const y = ticks(span, 4, scatter.whole_numbers ? 1 : 0);
    const chart = new Chart(width, HEIGHT, { x: ticks([0, longest], 5, 1), y });
    const at = (point, draws) => Math.min(1, ((point + 1) * draws) / 2 / longest);
    traces.forEach((trace, chain) => {
      const points = levels(trace).map((level, point) => [at(point, stride), level]);
      // Joined in order, the extremes of a few long stretches would look like an oscillation.
      if (stride > sampler.stride) chart.line(`trace band chain-${chain}`, outline(points));
      else chart.line(`trace chain-${chain}`, points);
    });
    const mark = (stretch) => `M${chart.point(at(2 * stretch, sampler.stride), 0)}v5`;
    if (rug.length) chart.path("divergent", rug.map(mark).join(""));
    return chart;
  });
}

function rankPlot({ ranks }) {
  return figure("Ranks", (width) => {
    const chart = new Chart(width, HEIGHT, { x: [[0.05, "low"], [0.95, "high"]] });
    ranks.forEach((shares, chain) => {
      const [base, scale] = [1 - (chain + 1) / ranks.length, 0.92 / ranks.length];
      chart.bars(`chain-${chain}`, levels(shares), base, scale);
      chart.line("guide", [0, 1].map((x) => [x, base + EVEN_SHARE * scale]));
    });
    return chart;
  });
}

const binned = (curve) => levels(curve).map((level, bin, all) => [(bin + 0.5) / all.length, level]);

function densityPlot({ density: { span, discrete, curves } }, _, caption = discrete ? "Frequency" : "Density") {
  return figure(caption, (width) => {
    const chart = new Chart(width, HEIGHT, { x: ticks(span, 4, discrete ? 1 : 0) });
    if (discrete) chart.bars("pooled", levels(curves.at(-1)));
    else chart.area("pooled", binned(curves.at(-1)));
    curves.slice(0, -1).forEach((curve, chain) => {
      if (discrete) chart.dots(`chain-${chain}`, binned(curve).filter(([, share]) => share > 0));
      else chart.line(`line chain-${chain}`, binned(curve));
    });
    return chart;
  });
}

function autocorrelationPlot({ autocorrelations }) {
  const chains = autocorrelations.map((chain) => levels(chain).map((level) => 2 * level - 1));
  const span = [Math.min(-0.2, ...chains.flat().filter(Number.isFinite)), 1];
  const last = Math.max(1, ...chains.map((chain) => chain.length - 1));
  return figure("Autocorrelation by lag", (width) => {
    const chart = new Chart(width, HEIGHT, { x: ticks([0, last], 4, 1), y: ticks(span, 3) });
    chart.line("guide", [0, 1].map((x) => [x, placeIn(span, 0)]));
    chains.forEach((correlations, chain) => {
      chart.line(`line chain-${chain}`, correlations.map((correlation, lag) => [lag / last, placeIn(span, correlation)]));
    });
    return chart;
  });
}

function pairPlot(...rows) {
  const axes = rows.map(({ plots: { scatter } }, axis) => {
    const { log, whole_numbers, span: [low, high], points } = scatter;
    // Integers are jittered, by a low-discrepancy sequence, so that the size of a crowd shows.
    const unit = whole_numbers ? 1 / (high - low + 1) : 0;
    const jitter = (index) => 0.2 + 0.6 * ((index * [0.7548777, 0.5698403][axis]) % 1);
    const margin = whole_numbers ? 0.5 : 0;
    return {
      marks: log ? logTicks([low, high], 5) : ticks([low - margin, high + margin], 5, 2 * margin),
      places: points.map((kind) => levels(kind).map((level, index) => level * (1 - unit) + unit * jitter(index))),
    };
  });
  const titles = rows.map(({ name, plots }) => name + (plots.scatter.log ? " (log scale)" : ""));
  // A quantity in less detail has the first of the same draws.
  const [regular, divergent] = axes[0].places.map((xs, kind) => xs.map((x, index) => [x, axes[1].places[kind][index]]));
  return frame(titles.join(" against "), (width) => {
    const chart = new Chart(width, 270, { x: axes[0].marks, y: axes[1].marks, titles });
    // Dots of one path don't darken each other, so the cloud is drawn in layers.
    for (let layer = 0; layer < 7; layer++) chart.dots("cloud chain-0", regular.filter((_, index) => index % 7 === layer));
    chart.dots("divergent", divergent);
    return chart;
  });
}

function energyPlot({ span, curves: [energy, changes] }, caption) {
  return figure(caption, (width) => {
    const chart = new Chart(width, HEIGHT, { x: ticks(span, 5) });
    chart.area("pooled", binned(energy));
    chart.line("line chain-0", binned(changes));
    return chart;
  });
}

function thumbnail(shape) {
  const bars = levels(shape).map((level, bin) => `M${bin} 1v${-level.toFixed(2)}h0.85V1z`);
  const box = { viewBox: `0 0 ${bars.length} 1`, preserveAspectRatio: "none", "aria-hidden": true };
  return svg("svg", box, svg("path", { class: "area", d: bars.join("") }));
}
