// Which charts each recording, array and family of reports gets.

const indexAxis = (label, count, isDownwards) => {
  const ends = [-0.5, count - 0.5];
  return { label, isWhole: true, view: new View(isDownwards ? ends.reverse() : ends) };
};

/** Takes a place among the recorded neurons to its index in the population. */
function neuronAt(picture, place) {
  for (const [first, end] of picture.neurons ?? []) {
    if (place < end - first) return first + place;
    place -= end - first;
  }
  return picture.neurons ? "" : place;
}

function subscriptOf(picture, column) {
  if (picture.neurons) return picture.shape.length > 0 ? `[${neuronAt(picture, column)}]` : "";
  const indices = [];
  for (const length of [...picture.shape].reverse()) {
    indices.unshift(column % length);
    column = Math.floor(column / length);
  }
  return indices.length > 0 ? `[${indices}]` : "";
}

function drawSpikes(parent, picture, time) {
  const { name, width, start, interval, bin, counts, sample } = picture;
  if (width === 0) return;
  const stepScale = d3.scaleLinear([0, 1], [start, start + interval]);
  let step = 0;
  addRaster(parent, {
    title: name,
    height: Math.min(340, 90 + 12 * width),
    x: time.axis,
    y: { ...indexAxis("neuron", width), nameOf: (place) => neuronAt(picture, place) },
    times: sample.waits.map((wait) => start + (step += wait) * interval),
    rows: sample.rows.map((row) => row * sample.stride),
    stride: sample.stride,
    density: picture.density,
    stepScale,
  });

  const steps = Math.round(stepScale.invert(picture.stop));
  const perUnit = time.unit === "ms" ? 1000 : 1;
  const binsIn = (range) => {
    const [first, end] = range.map((each) => Math.max(0, Math.min(stepScale.invert(each) / bin, counts.length)));
    // Bins are of a round length, and wide enough to hold several spikes each.
    const wanted = Math.max(10, Math.min(400, (((end - first) / counts.length) * picture.count) / 10));
    const merged = Math.max(1, Math.round(d3.tickStep(0, (end - first) * bin, wanted) / bin) || 1);
    const starts = d3.range(Math.floor(first / merged) * merged, Math.min(Math.ceil(end), Math.max(steps / bin, 1)), merged);
    const rates = starts.map((from) => {
      const isLast = (from + merged) * bin >= steps;
      const length = (isLast ? Math.max(steps - from * bin, 1) : merged * bin) * interval;
      return (perUnit * d3.sum(counts.slice(from, isLast ? undefined : from + merged))) / width / length;
    });
    return { start: stepScale(starts[0] * bin), width: merged * bin * interval, sets: [rates] };
  };
  const rateUnit = time.unit ? "Hz" : "per unit of time";
  const mean = steps > 0 ? `${showNumber((perUnit * picture.count) / width / (steps * interval))} ${rateUnit} on average, ` : "";
  addBars(parent, {
    title: "population rate",
    height: 150,
    x: time.axis,
    y: { label: withUnit("rate", time.unit && "Hz") },
    binsIn,
    note: (length) => `${counted(picture.count, "spike")} of ${counted(width, "neuron")}, ${mean}in bins of ${showNumber(length)} ${time.unit}`,
  });
}

function seriesOf({ merged, rows, series }, xOfRow, nameOf) {
  const rowOf = (k) => (merged === 1 ? k : Math.min(Math.floor(k / 2) * merged + ((k % 2) * merged) / 2, rows - 1));
  const xs = series[0].values.map((_, k) => xOfRow(rowOf(k)));
  return series.map(({ column, values }) => ({ name: nameOf(column), xs, ys: values }));
}

const mergingNote = (lines) => (lines.merged > 1 ? `the least and greatest of each ${showCount(lines.merged)} values` : "");

/** The views of an array, or of a recording's last sample. */
function drawDistribution(parent, picture, label, suffix) {
  const { name, matrix, histogram } = picture;
  if (matrix) {
    addImage(parent, {
      title: name + suffix,
      isHalf: true,
      blocks: matrix,
      label,
      x: indexAxis("column", matrix.columns),
      y: indexAxis("row", matrix.rows, true),
    });
  }
  if (!histogram) return;
  const { low, high, counts } = histogram;
  addBars(parent, {
    title: `histogram of ${name}`,
    isHalf: true,
    height: matrix ? 300 : 220,
    x: { label, view: new View([low, high]) },
    y: { label: "count", isWhole: true },
    names: counts.length > 1 ? ["first sample", "last sample"] : [],
    binsIn: () => ({ start: low, width: (high - low) / counts[0].length, sets: counts }),
  });
}

function drawValues(parent, picture, time) {
  const { name, lines, course } = picture;
  const variable = name.slice(name.lastIndexOf(".") + 1);
  const label = withUnit(variable, picture.unit);
  const rowScale = d3.scaleLinear([0, 1], [picture.start, picture.start + picture.interval]);
  addLines(parent, {
    title: name,
    x: time.axis,
    y: { label },
    series: seriesOf(lines, rowScale, (column) => variable + subscriptOf(picture, column)),
    note: [course && `${lines.series.length} of ${showCount(course.columns)}`, mergingNote(lines)].filter(Boolean).join("; "),
  });
  if (course) {
    const nameOf = (place) => neuronAt(picture, place);
    const y = { ...indexAxis(picture.neurons ? "neuron" : "element", course.columns), nameOf };
    addImage(parent, { title: `all of ${name}`, blocks: course, label, rowScale, x: time.axis, y });
  }
  drawDistribution(parent, picture, label, ", last sample");
}

function drawArray(parent, picture) {
  const { name, lines } = picture;
  const label = withUnit(name, picture.unit);
  if (lines) {
    addLines(parent, {
      title: name,
      isHalf: true,
      x: indexAxis(lines.series.length > 1 ? "row" : "index", lines.rows),
      y: { label },
      series: seriesOf(lines, (row) => row, (column) => (lines.series.length > 1 ? `column ${column}` : name)),
      note: mergingNote(lines),
    });
  }
  drawDistribution(parent, picture, label, "");
}

function drawPictures(parent, run) {
  const timed = run.pictures.filter((picture) => picture.kind !== "array");
  const isLong = run.time_unit === "ms" && timed.some((picture) => picture.stop > 10000);
  const unit = isLong ? "s" : (run.time_unit ?? "");
  if (isLong) for (const picture of timed) for (const key of ["start", "stop", "interval"]) picture[key] /= 1000;
  const whole = [d3.min(timed, (picture) => picture.start), d3.max(timed, (picture) => picture.stop)];
  const time = { unit, axis: { label: withUnit("time", unit), view: new View(whole) } };
  for (const picture of run.pictures) {
    if (picture.error) {
      parent.append("p").attr("class", "error").text(picture.error);
      continue;
    }
    const figures = parent.append("div").attr("class", "figures");
    // A recording goes on in a new file after a checkpoint is restored.
    const isRepeated = timed.some((other) => other !== picture && other.name === picture.name);
    if (isRepeated && picture.file) figures.append("p").attr("class", "note").text(picture.file);
    if (picture.kind === "spikes") drawSpikes(figures, picture, time);
    else if (picture.kind === "array") drawArray(figures, picture);
    else if (picture.lines) drawValues(figures, picture, time);
    if (figures.select("figure").empty()) figures.append("p").attr("class", "note").text(`${picture.name} is empty.`);
  }
  if (run.left_out > 0) parent.append("p").attr("class", "note").text(`${showCount(run.left_out)} more are not drawn.`);
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

/** Reports such as `loss[3]` or `rate[fast, 5 pA]`, as curves over their last index. */
function curvesOf(run) {
  const points = Object.entries(run.results ?? {}).flatMap(([name, y]) => {
    const parts = /^([^[]+)\[(?:(.*), )?(-?[\d.]+(?:e[-+]?\d+)?) ?([^,]*)\]$/.exec(name);
    if (!parts || (y !== null && typeof y === "object")) return [];
    return [{ family: parts[1], line: parts[2], x: +parts[3], xUnit: parts[4], y: y === null ? y : +y, unit: run.units[name] }];
  });
  const families = [...groupBy(points, (point) => JSON.stringify([point.family, point.xUnit, point.unit])).values()];
  return families.filter((family) => new Set(family.map((point) => point.x)).size > 2);
}

function drawCurves(parent, curves) {
  const figures = parent.append("div").attr("class", "figures");
  for (const points of curves) {
    const [{ family, xUnit, unit }] = points;
    const lines = [...groupBy(points.sort((a, b) => a.x - b.x), (point) => point.line)];
    const series = lines.slice(0, 10).map(([line, own]) => ({
      name: line ?? family,
      xs: own.map((point) => point.x),
      ys: own.map((point) => point.y),
    }));
    const view = new View(padded(d3.extent(points, (point) => point.x), 0.02));
    addLines(figures, {
      title: family,
      isHalf: true,
      x: { label: withUnit("index", xUnit), view, isWhole: points.every((point) => Number.isInteger(point.x)) },
      y: { label: withUnit(family, unit) },
      series,
      note: series.length < lines.length ? `${series.length} of ${counted(lines.length, "curve")}` : "",
    });
  }
}
