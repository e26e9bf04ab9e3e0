// Each report of a sweep against its axes. Seeds are dots, around a line through their mean.

/** An axis has its distinct `values`, and each point's `places` among them. They are numbers, or else text. */
function axesOf(points) {
  return points[0].sweep.map((first, position) => {
    const name = first.slice(0, first.indexOf("=")).trim();
    const texts = points.map((point) => point.sweep[position].slice(first.indexOf("=") + 1).trim());
    const numbers = points.map((point) => (name === "seed" ? point.seed : point.settings.parameters[name]));
    const units = new Set(points.map((point) => point.settings.units[name] ?? ""));
    const isNumeric = units.size === 1 && numbers.every((number) => typeof number === "number");
    const own = isNumeric ? numbers : texts;
    const values = isNumeric ? [...new Set(own)].sort(d3.ascending) : [...new Set(own)];
    const placeOf = new Map(values.map((value, place) => [value, place]));
    const unit = isNumeric ? [...units][0] : "";
    return { name, unit, isNumeric, values, places: own.map((value) => placeOf.get(value)) };
  });
}

const settingText = (axis, place) => `${axis.name} = ${showNumber(axis.values[place])} ${axis.unit}`.trim();

/** Its values at even steps, whatever their size. */
function steppedAxis(axis) {
  const nameOf = (place) => (place in axis.values ? showNumber(axis.values[place]) : "");
  return { ...indexAxis(withUnit(axis.name, axis.unit), axis.values.length), nameOf };
}

function drawSweepLines(parent, name, label, results, along, others) {
  const [low, high] = d3.extent(along.values);
  const isEven = along.isNumeric && !(low > 0 && along.values[Math.floor(along.values.length / 2)] < high / 10);
  const xOf = (place) => (isEven ? along.values[place] : place);
  const lines = [...groupBy(results, ({ point }) => others.map((axis) => settingText(axis, axis.places[point])).join(", "))];
  let hasDots = false;
  const series = lines.slice(0, 10).map(([line, own]) => {
    const columns = [...groupBy(own, ({ point }) => along.places[point])].sort((a, b) => a[0] - b[0]);
    const dots = columns.length < own.length ? own.map(({ point, value }) => [xOf(along.places[point]), value]) : [];
    hasDots ||= dots.length > 0;
    return {
      name: line || name,
      xs: columns.map(([place]) => xOf(place)),
      ys: columns.map(([, repeats]) => d3.mean(repeats, ({ value }) => value)),
      dots,
    };
  });
  const evenAxis = () => ({
    label: withUnit(along.name, along.unit),
    view: new View(padded([low, high])),
    isWhole: along.values.every(Number.isInteger),
  });
  const notes = [hasDots && "the mean, and a dot for each run", lines.length > 10 && `10 of ${counted(lines.length, "line")}`];
  const x = isEven ? evenAxis() : steppedAxis(along);
  addLines(parent, { title: name, isHalf: true, height: 260, x, y: { label }, series, note: notes.filter(Boolean).join("; ") });
}

function drawSweepImage(parent, name, label, results, along, other) {
  const [rows, columns] = [other.values.length, along.values.length];
  const values = new Array(rows * columns).fill(null);
  for (const [cell, own] of groupBy(results, ({ point }) => other.places[point] * columns + along.places[point]))
    values[cell] = d3.mean(own, ({ value }) => value);
  const blocks = { rows, columns, block: [1, 1], values };
  addImage(parent, { title: name, isHalf: true, height: 260, blocks, label, x: steppedAxis(along), y: steppedAxis(other) });
}

function drawSweep(parent, allPoints) {
  const points = allPoints.filter((point) => point.status === "complete");
  if (points.length === 0) return;
  const axes = axesOf(points).sort((a, b) => (a.name === "seed") - (b.name === "seed") || b.values.length - a.values.length);
  const along = axes.find((axis) => axis.values.length > 1) ?? axes[0];
  const others = axes.filter((axis) => axis !== along && axis.name !== "seed" && axis.values.length > 1);
  const all = points.flatMap(({ results, units }, point) =>
    Object.entries(results)
      .filter(([, value]) => typeof value !== "object")
      .map(([name, value]) => ({ name, unit: units[name], point, value: +value })));
  const reports = [...groupBy(all, ({ name, unit }) => withUnit(name, unit))];
  const figures = parent.append("div").attr("class", "figures");
  const mostCharts = 24;
  for (const [label, results] of reports.slice(0, mostCharts)) {
    const isImage = others.length === 1 && others[0].values.length > 10;
    if (isImage) drawSweepImage(figures, results[0].name, label, results, along, others[0]);
    else drawSweepLines(figures, results[0].name, label, results, along, others);
  }
  if (reports.length > mostCharts)
    parent.append("p").attr("class", "note").text(`${showCount(reports.length - mostCharts)} more reports are not drawn.`);
}
