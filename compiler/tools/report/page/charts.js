// The kinds of chart: lines, images, histograms and rasters.

/** Each series has a `name`, and `xs` in order with their `ys`, of which null is a gap. It may have loose `dots` too. */
function addLines(parent, { series, y, note, ...chart }) {
  const inView = ({ xs }, [low, high]) => [Math.max(d3.bisectLeft(xs, low) - 1, 0), d3.bisectRight(xs, high) + 1];
  const valuesOf = (line, range) => line.ys.slice(...inView(line, range)).concat((line.dots ?? []).map((dot) => dot[1]));
  const fit = (range, isLogarithmic) => {
    const [low, high] = d3.extent(d3.merge(series.map((line) => valuesOf(line, range))));
    return isLogarithmic ? padded([low, high].map(Math.log)).map(Math.exp) : padded([low, high]);
  };
  const paint = (context, x, y) => {
    series.forEach((line, place) => {
      const [first, end] = inView(line, x.domain());
      const places = d3.range(first, Math.min(end, line.xs.length));
      const dot = (u, v) => context.fillRect(x(u) - 2, y(v) - 2, 4, 4);
      context.strokeStyle = context.fillStyle = colourOf(place);
      context.lineWidth = places.length > 2000 ? 1 : 1.5;
      context.lineJoin = "bevel";
      context.beginPath();
      d3.line().defined((k) => line.ys[k] !== null).x((k) => x(line.xs[k])).y((k) => y(line.ys[k])).context(context)(
        outline(places, (k) => Math.floor(x(line.xs[k]) * window.devicePixelRatio), line.ys));
      context.stroke();
      if (places.length <= 60) for (const k of places) if (line.ys[k] !== null) dot(line.xs[k], line.ys[k]);
      context.globalAlpha = 0.35;
      for (const [u, v] of line.dots ?? []) dot(u, v);
      context.globalAlpha = 1;
    });
    return note;
  };
  const describe = (u, v) => {
    const nearest = series.map((line) => {
      const after = Math.min(d3.bisectLeft(line.xs, u), line.xs.length - 1);
      const k = after > 0 && u - line.xs[after - 1] < line.xs[after] - u ? after - 1 : after;
      return { name: line.name, x: line.xs[k], y: line.ys[k] };
    });
    const best = nearest.reduce((a, b) => (Math.abs(b.y - v) < Math.abs(a.y - v) ? b : a));
    return `${best.name} = ${showNumber(best.y)} at ${chart.x.nameOf?.(best.x) ?? showNumber(best.x)}`;
  };
  const mayBeLogarithmic = series.every((line) => valuesOf(line, chart.x.view.whole).every((v) => v === null || v > 0));
  const plot = new Plot(parent, { ...chart, y: { ...y, fit }, paint, describe, mayBeLogarithmic });
  if (series.length > 1) plot.addLegend(series.map((line) => line.name));
}

/** Of the places in each column of pixels, only those that can be seen: the first, the extremes and the last. */
function outline(places, columnOf, values) {
  const kept = [];
  for (let first = 0, end; first < places.length; first = end) {
    const column = columnOf(places[first]);
    let [least, most] = [places[first], places[first]];
    for (end = first + 1; end < places.length && columnOf(places[end]) === column; ++end) {
      if (values[places[end]] < values[least]) least = places[end];
      if (values[places[end]] > values[most]) most = places[end];
    }
    kept.push(...new Set([places[first], Math.min(least, most), Math.max(least, most), places[end - 1]]));
  }
  return kept;
}

/** A table of blocks as a picture that can be stretched over two scales. Its rows run along x if `isTurned`. */
class Picture {
  constructor(blocks, isTurned, colours) {
    Object.assign(this, { blocks, isTurned });
    this.across = Math.ceil(blocks.columns / blocks.block[1]);
    const down = blocks.values.length / this.across;
    const [width, height] = isTurned ? [down, this.across] : [this.across, down];
    const palette = d3.range(256).map((level) => d3.rgb(colours.interpolator()(level / 255)));
    const levelOf = d3.scaleLinear(colours.domain(), [0, 255]).clamp(true);
    const image = new ImageData(width, height);
    blocks.values.forEach((value, place) => {
      if (value === null) return;
      const { r, g, b } = palette[Math.round(levelOf(value))];
      const pixel = 4 * (isTurned ? (place % this.across) * width + Math.floor(place / this.across) : place);
      (image.data[pixel] = r), (image.data[pixel + 1] = g), (image.data[pixel + 2] = b), (image.data[pixel + 3] = 255);
    });
    this.canvas = Object.assign(document.createElement("canvas"), { width, height });
    this.canvas.getContext("2d").putImageData(image, 0, 0);
  }

  /** `x` and `y` take a place in the table to a pixel. */
  paint(context, x, y) {
    const [wide, tall] = this.isTurned ? this.blocks.block : [...this.blocks.block].reverse();
    const [left, top] = [x(-0.5), y(-0.5)];
    context.save();
    context.transform(x(wide - 0.5) - left, 0, 0, y(tall - 0.5) - top, left, top);
    const { a, d } = context.getTransform();
    context.imageSmoothingEnabled = Math.abs(a) < 1 && Math.abs(d) < 1;
    context.drawImage(this.canvas, 0, 0);
    context.restore();
  }

  valueAt(row, column) {
    const { rows, columns, block, values } = this.blocks;
    if (row < 0 || row >= rows || column < 0 || column >= columns) return undefined;
    return values[Math.floor(row / block[0]) * this.across + Math.floor(column / block[1])];
  }
}

/** With `rowScale`, which takes a row to its x, the rows run across. */
function addImage(parent, { blocks, label, rowScale, ...chart }) {
  const [low = 0, high = 0] = d3.extent(blocks.values);
  const size = Math.max(-low, high);
  const colours = low < -size / 5 && high > size / 5
    ? d3.scaleSequential([-size, size], (share) => d3.interpolateRdBu(1 - share))
    : d3.scaleSequential([low, high], d3.interpolateViridis);
  const picture = new Picture(blocks, Boolean(rowScale), colours);
  const paint = (context, x, y) => {
    picture.paint(context, (place) => x(rowScale ? rowScale(place) : place), y);
    return blocks.block[0] * blocks.block[1] > 1 ? `means of ${blocks.block.map(showCount).join(" × ")} values` : "";
  };
  const describe = (u, v) => {
    const value = picture.valueAt(...(rowScale ? [rowScale.invert(u), v] : [v, u]).map(Math.round));
    const where = [rowScale ? showNumber(u) : Math.round(u), chart.y.nameOf?.(Math.round(v)) ?? Math.round(v)];
    return value === undefined ? "" : `${showNumber(value)} at ${where.join(", ")}`;
  };
  const key = new Plot(parent, { height: 300, ...chart, paint, describe }).legend.append("span");
  key.append("span").text(`${label}: ${showNumber(colours.domain()[0])}`);
  key.append("i").attr("class", "ramp")
    .style("background", `linear-gradient(to right, ${d3.quantize(colours.interpolator(), 9)})`);
  key.append("span").text(showNumber(colours.domain()[1]));
}

/** Bars of equal width. `binsIn(range)` gives their `start`, `width`, and a list of heights for each set. */
function addBars(parent, { binsIn, y, names = [], note, ...chart }) {
  let bins;
  const fit = (range) => {
    bins = binsIn(range);
    return [0, 1.05 * d3.max(d3.merge(bins.sets)) || 1];
  };
  const paint = (context, x, y) => {
    bins.sets.forEach((heights, place) => {
      context.fillStyle = colourOf(place);
      context.globalAlpha = bins.sets.length > 1 ? 0.6 : 0.9;
      context.beginPath();
      d3.area().curve(d3.curveStepAfter).x((_, k) => x(bins.start + k * bins.width)).y0(y(0)).y1(y).context(context)(
        [...heights, 0]);
      context.fill();
    });
    return note?.(bins.width);
  };
  const describe = (u) => {
    const k = Math.floor((u - bins.start) / bins.width);
    if (bins.sets[0][k] === undefined) return "";
    return `${bins.sets.map((heights) => showNumber(heights[k])).join(", ")} from ${showNumber(bins.start + k * bins.width)}`;
  };
  new Plot(parent, { ...chart, y: { ...y, fit }, paint, describe }).addLegend(names);
}

/** Darkens a pixel for each spike in it, so that a crowded raster still shows where it is densest. */
function paintCrowd(context, count, xOf, yOf) {
  const { width, height } = context.canvas;
  const ratio = window.devicePixelRatio;
  const image = new ImageData(width, height);
  const hits = new Uint32Array(width * height);
  for (let k = 0; k < count; ++k) {
    const [column, row] = [Math.floor(xOf(k) * ratio), Math.floor(yOf(k) * ratio)];
    if (column >= 0 && column < width && row >= 0 && row < height) ++hits[row * width + column];
  }
  const usual = Math.max(1, count / hits.reduce((lit, each) => lit + (each > 0), 0));
  hits.forEach((each, pixel) => (image.data[4 * pixel + 3] = 255 * (1 - Math.exp((-0.9 * each) / usual))));
  context.putImageData(image, 0, 0);
}

/** `times` and `rows` are those of every `stride`th neuron. A `density` of all stands in for them until zoomed. */
function addRaster(parent, { times, rows, stride, density, stepScale, ...chart }) {
  // An even density is grey, not black.
  const levels = Float64Array.from(density?.values ?? []).filter((each) => each > 0).sort();
  const darkest = Math.max(levels[Math.floor(0.995 * levels.length)], 2.2 * levels[Math.floor(levels.length / 2)]);
  const picture = density && new Picture(density, true, d3.scaleSequential([0, darkest], d3.interpolateGreys));
  const paint = (context, x, y) => {
    const [start, stop] = x.domain();
    const stepsInView = stepScale.invert(stop) - stepScale.invert(start);
    if (density && (stride === 0 || (stride > 1 && stepsInView > density.rows / 4))) {
      picture.paint(context, (step) => x(stepScale(step)), y);
      return `the density of all spikes${stride > 0 ? "; zoom in for single ones" : ""}`;
    }
    const [low, high] = y.domain();
    const shown = d3.range(d3.bisectLeft(times, start), d3.bisectRight(times, stop))
      .filter((k) => rows[k] >= low - 1 && rows[k] <= high + 1);
    const tall = Math.max(1.5, Math.min(0.8 * (y(0) - y(stride)), 24));
    const [xOf, yOf] = [(k) => x(times[shown[k]]), (k) => y(rows[shown[k]])];
    if (shown.length < 30000) {
      context.fillStyle = "#1d2330";
      context.globalAlpha = shown.length > 5000 ? 0.6 : 1;
      shown.forEach((_, k) => context.fillRect(xOf(k) - 0.6, yOf(k) - tall / 2, 1.2, tall));
    } else {
      // Few neurons get a band each, not a line of pixels.
      const layers = Math.ceil(tall * window.devicePixelRatio) - 1;
      const offset = (k) => ((k % layers) - (layers - 1) / 2) / window.devicePixelRatio;
      paintCrowd(context, shown.length * layers, (k) => xOf(Math.floor(k / layers)), (k) => yOf(Math.floor(k / layers)) + offset(k));
    }
    return counted(shown.length, "spike") + (stride > 1 ? `, of one neuron in ${showCount(stride)}` : "");
  };
  const describe = (u, v) => `neuron ${chart.y.nameOf(Math.round(v))} at ${showNumber(u)}`;
  new Plot(parent, { ...chart, paint, describe });
}
