// A diagram of the populations, in columns by their distance from the input, and of the connections between them.

const box = { width: 150, height: 56, columnStep: 290, rowStep: 140 };

/** Gives each node its `x` and `y`. */
function layOut(nodes, links) {
  const outgoing = groupBy(links.filter((link) => link.source !== link.target), (link) => link.source);
  const reached = new Set([...outgoing.values()].flat().map((link) => link.target));
  const spread = (roots) => {
    const queue = roots.filter((node) => node.depth === undefined);
    for (const node of queue) node.depth = 0;
    for (const node of queue) {
      for (const { target } of outgoing.get(node) ?? []) {
        if (target.depth !== undefined) continue;
        target.depth = node.depth + 1;
        queue.push(target);
      }
    }
  };
  spread(nodes.filter((node) => !reached.has(node)));
  for (const node of nodes) spread([node]);
  // A long column is folded into several.
  const most = Math.max(4, Math.ceil(Math.sqrt(nodes.length)));
  const columns = [...groupBy(nodes, (node) => node.depth)].sort((a, b) => a[0] - b[0])
    .flatMap(([, own]) => d3.range(0, own.length, most).map((first) => own.slice(first, first + most)));
  columns.forEach((column, place) => column.forEach((node, row) => {
    node.x = place * box.columnStep;
    node.y = (row - (column.length - 1) / 2) * box.rowStep;
  }));
}

/** Where a line from the node's centre towards a point leaves its box. */
function edgeOf(node, [x, y]) {
  const share = Math.min((box.width / 2 + 3) / Math.abs(x - node.x), (box.height / 2 + 3) / Math.abs(y - node.y));
  return [node.x + (x - node.x) * share, node.y + (y - node.y) * share];
}

/** A link bends to one side, so that it misses its reverse and any boxes between its ends. */
function routeOf({ source, target }) {
  const top = source.y - box.height / 2;
  if (source === target) {
    const { x } = source;
    return { path: `M${x + 16},${top} C${x + 36},${top - 38} ${x - 36},${top - 38} ${x - 17},${top - 3}`, label: [x, top - 34] };
  }
  const [dx, dy] = [target.x - source.x, target.y - source.y];
  const isFar = Math.abs(dx) > box.columnStep || (dx === 0 && Math.abs(dy) > box.rowStep);
  const bend = dx === 0 ? (isFar ? 260 : 130) / Math.abs(dy) : isFar ? 0.3 : 0.12;
  const control = [source.x + dx / 2 + dy * bend, source.y + dy / 2 - dx * bend];
  const [from, to] = [edgeOf(source, control), edgeOf(target, control)];
  const label = [0, 1].map((axis) => 0.36 * from[axis] + 0.48 * control[axis] + 0.16 * to[axis]);
  return { path: `M${from} Q${control} ${to}`, label };
}

function drawNetwork(parent, { populations, connections, backgrounds }) {
  const nodes = new Map(populations.map((each) => [each.name, { ...each }]));
  const links = [...groupBy(connections, (each) => JSON.stringify([each.source, each.target])).values()].map((own) => ({
    source: nodes.get(own[0].source),
    target: nodes.get(own[0].target),
    text: showCount(d3.sum(own, (each) => each.synapses)),
    title: own.map((each) => `${each.name}: ${counted(each.synapses, "synapse")}`).join("\n"),
  }));
  const all = [...nodes.values()];
  if (backgrounds.length > 0) all.unshift({ name: "background", model: "Poisson input" });
  for (const target of new Set(backgrounds.map((each) => each.target)))
    links.push({ source: all[0], target: nodes.get(target), text: "", title: "background" });
  layOut(all, links);

  const svg = parent.append("svg").attr("class", "network").attr("role", "img").attr("aria-label", "the network");
  svg.append("marker").attr("id", "arrow").attr("viewBox", "0 -4 9 8").attr("refX", 8).attr("orient", "auto")
    .attr("markerWidth", 9).attr("markerHeight", 9).append("path").attr("d", "M0,-4L9,0L0,4");
  const drawing = svg.append("g");
  const routes = links.map((link) => ({ ...link, ...routeOf(link) }));
  drawing.selectAll("path").data(routes).join("path").attr("d", (route) => route.path).attr("marker-end", "url(#arrow)")
    .append("title").text((route) => route.title);
  const mostLabels = 30;
  drawing.selectAll("text").data(routes.length <= mostLabels ? routes : []).join("text").attr("class", "link")
    .attr("transform", (route) => `translate(${route.label})`).text((route) => route.text);
  const boxes = drawing.selectAll("g").data(all).join("g").attr("transform", (node) => `translate(${node.x},${node.y})`);
  boxes.append("title").text((node) => node.name);
  boxes.append("rect").attr("x", -box.width / 2).attr("y", -box.height / 2).attr("rx", 7)
    .attr("width", box.width).attr("height", box.height);
  boxes.append("text").attr("class", "name").attr("y", -9).text((node) => abridged(node.name, 17));
  boxes.append("text").attr("y", 6).text((node) => abridged(node.model, 22));
  boxes.append("text").attr("y", 20).text((node) => (node.neurons === undefined ? "" : counted(node.neurons, "neuron")));
  const { x, y, width, height } = drawing.node().getBBox();
  svg.attr("viewBox", [x - 8, y - 8, width + 16, height + 16]).attr("width", width + 16);
  if (width > 1200 || height > 700)
    svg.call(d3.zoom().scaleExtent([1, Infinity]).on("zoom", () => drawing.attr("transform", d3.zoomTransform(svg.node()))));
}
