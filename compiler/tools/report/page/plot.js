// A frame with axes, zoom and a caption, around a canvas that a chart draws on. Text only ever enters as text.

const withUnit = (name, unit) => (unit ? `${name} (${unit})` : name);
const showCount = d3.format(",");
const counted = (count, noun) => `${showCount(count)} ${noun}${count === 1 ? "" : "s"}`;
const showNumber = (value) =>
  typeof value !== "number" || Number.isInteger(value) ? String(value ?? "not finite") : String(+value.toPrecision(6));
const colourOf = (place) => d3.schemeTableau10[place % 10];
const abridged = (text, length) => (text.length > length ? text.slice(0, length - 1) + "…" : text);

/** A range that is never empty, with some room at each end. */
function padded([low, high], share = 0.05) {
  if (low === undefined) return [0, 1];
  const margin = (high - low) * share || Math.abs(low) / 10 || 0.5;
  return [low - margin, high + margin];
}

/** The part of an axis that is in view. Plots that share one zoom together. */
class View {
  constructor(whole) {
    this.whole = this.range = whole[0] === whole[1] ? padded(whole) : whole;
    this.plots = [];
  }

  get isZoomed() {
    return this.range !== this.whole;
  }

  show(range) {
    const [first, last] = this.whole;
    const span = Math.abs(range[1] - range[0]);
    if (span < 1e-12 * Math.max(Math.abs(first), Math.abs(last))) return;
    const low = Math.max(Math.min(first, last), Math.min(...range, Math.max(first, last) - span));
    const part = first < last ? [low, low + span] : [low + span, low];
    this.range = span >= Math.abs(last - first) ? this.whole : part;
    for (const plot of this.plots) plot.draw();
  }
}

/**
 * An axis has a `label`, a `view`, and optionally `isWhole` and `nameOf(place)`. Instead of a view, the y axis may have
 * `fit(xRange, isLogarithmic)`. `paint(context, x, y)` gets the two scales, and may return a note.
 */
class Plot {
  static margin = { left: 68, right: 16, top: 8, bottom: 38 };

  constructor(parent, chart) {
    Object.assign(this, { height: 220, isLogarithmic: false }, chart);
    this.figure = parent.append("figure").classed("half", Boolean(chart.isHalf));
    this.addCaption();
    this.area = this.figure.append("div").attr("class", "plot").style("height", `${this.height}px`);
    this.canvas = this.area.append("canvas");
    this.svg = this.area.append("svg").attr("role", "img").attr("aria-label", this.title);
    this.inner = this.svg.append("g").attr("transform", `translate(${Plot.margin.left},${Plot.margin.top})`);
    for (const part of ["x", "y", "brush"]) this.inner.append("g").attr("class", part);
    this.inner.append("text").attr("class", "label x-label").text(abridged(this.x.label, 60));
    this.inner.append("text").attr("class", "label y-label").text(abridged(this.y.label, this.height / 8));
    this.legend = this.figure.append("div").attr("class", "legend");
    this.listen();
    for (const axis of [this.x, this.y]) axis.view?.plots.push(this);
    new ResizeObserver(() => this.draw()).observe(this.area.node());
  }

  addCaption() {
    const caption = this.figure.append("figcaption");
    caption.append("b").text(this.title);
    this.note = caption.append("span").attr("class", "note");
    this.readout = caption.append("span").attr("class", "readout");
    this.resetButton = caption.append("button").text("Reset").on("click", () => this.reset());
    if (!this.mayBeLogarithmic) return;
    const label = caption.append("label");
    label.append("input").attr("type", "checkbox").on("change", () => {
      this.isLogarithmic = !this.isLogarithmic;
      this.draw();
    });
    label.append("span").text("log");
  }

  addLegend(names) {
    names.forEach((name, place) => {
      const entry = this.legend.append("span");
      entry.append("i").style("background", colourOf(place));
      entry.append("span").text(name);
    });
  }

  reset() {
    for (const { view } of [this.x, this.y]) view?.show(view.whole);
  }

  listen() {
    const layer = this.inner.select(".brush");
    // The brush forgets a box with no height before it ends.
    let latest;
    this.brush = (this.y.view ? d3.brush() : d3.brushX()).on("brush", () => (latest = d3.brushSelection(layer.node())));
    this.brush.on("end", () => {
      const box = latest;
      if (!box) return;
      latest = null;
      layer.call(this.brush.move, null);
      const [xs, ys] = this.y.view ? d3.transpose(box) : [box, [0, 0]];
      const [x, y] = [xs.map(this.xScale.invert), ys.map(this.yScale.invert)];
      // A thin box leaves the other axis alone.
      if (xs[1] - xs[0] > 4) this.x.view.show(x);
      if (ys[1] - ys[0] > 16) this.y.view.show(y);
    });
    const node = this.area.node();
    const pointOf = (event) => {
      const box = this.canvas.node().getBoundingClientRect();
      return [this.xScale.invert(event.clientX - box.left), this.yScale.invert(event.clientY - box.top)];
    };
    node.addEventListener("dblclick", () => this.reset());
    node.addEventListener("mousemove", (event) => this.readout.text(this.describe?.(...pointOf(event)) ?? ""));
    node.addEventListener("mouseleave", () => this.readout.text(""));
    node.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.shiftKey) return;
      event.preventDefault();
      const turn = Math.max(-1, Math.min(1, (event.deltaY || event.deltaX) / 200));
      const [centre] = pointOf(event);
      const [low, high] = this.x.view.range;
      const move = event.ctrlKey ? (end) => centre + (end - centre) * 2 ** turn : (end) => end + ((high - low) * turn) / 4;
      this.x.view.show([low, high].map(move));
    }, { passive: false });
  }

  draw() {
    const { left, right, top, bottom } = Plot.margin;
    const [width, height] = [this.area.node().clientWidth - left - right, this.height - top - bottom];
    if (width <= 0) return;
    this.xScale = d3.scaleLinear(this.x.view.range, [0, width]);
    const range = this.y.view?.range ?? this.y.fit(this.x.view.range, this.isLogarithmic);
    this.yScale = (this.isLogarithmic ? d3.scaleLog : d3.scaleLinear)(range, [height, 0]);
    this.svg.attr("width", width + left + right).attr("height", this.height);
    this.inner.select(".x").attr("transform", `translate(0,${height})`)
      .call(this.ticks(d3.axisBottom(this.xScale), this.x, width / 90));
    this.inner.select(".y").call(this.ticks(d3.axisLeft(this.yScale), this.y, Math.max(height / 40, 3)));
    this.inner.select(".x-label").attr("x", width / 2).attr("y", height + 33);
    this.inner.select(".y-label").attr("transform", `translate(${12 - left},${height / 2}) rotate(-90)`);
    this.inner.select(".brush").call(this.brush.extent([[0, 0], [width, height]]));
    this.resetButton.style("visibility", this.x.view.isZoomed || this.y.view?.isZoomed ? null : "hidden");

    const ratio = window.devicePixelRatio;
    this.canvas.attr("width", Math.round(width * ratio)).attr("height", Math.round(height * ratio))
      .attr("style", `left: ${left}px; top: ${top}px; width: ${width}px; height: ${height}px`);
    const context = this.canvas.node().getContext("2d");
    context.scale(ratio, ratio);
    this.note.text(this.paint(context, this.xScale, this.yScale) ?? "");
  }

  ticks(drawn, axis, count) {
    const scale = drawn.scale();
    drawn.tickSizeOuter(0);
    if (scale.base) return drawn.ticks(count, "~g");
    const values = scale.ticks(count).filter((value) => !axis.isWhole || Number.isInteger(value));
    const size = d3.max(values, Math.abs);
    const plain = size >= 1e7 || size < 1e-3 ? scale.tickFormat(count, "~e") : scale.tickFormat(count, axis.isWhole ? ",d" : undefined);
    const text = (value) => (axis.nameOf ? abridged(String(axis.nameOf(value)), 14) : value === 0 ? "0" : plain(value));
    return drawn.tickValues(values).tickFormat(text);
  }
}
