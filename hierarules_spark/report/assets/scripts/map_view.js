// The map of groups, each drawn as a ring of nodes.
const MAX_GROUPS = 12;
const GROUP_ROW_HEIGHT = 58;

// Positions on an ellipse: down the left side, then up the right. `x` is a percentage, and `y` is in pixels.
function layOutRing(members) {
  const leftCount = Math.ceil(members.length / 2);
  const height = leftCount * GROUP_ROW_HEIGHT;
  const positions = members.map((node, index) => {
    const isLeft = index < leftCount;
    const fraction = isLeft ? (index + 0.5) / leftCount : 1 - (index - leftCount + 0.5) / (members.length - leftCount);
    const offset = 15 * Math.sin(Math.PI * fraction) ** 0.75;
    return [node, { isLeft, x: 50 + (isLeft ? -offset : offset), y: fraction * height }];
  });
  return { height, positions: new Map(positions) };
}

function createGroup(group) {
  const { height, positions } = layOutRing(orderMembers(group));
  const getDegree = (node) => sumBy(group.links, (link) => link.ends.includes(node) * link.weight);
  const [hub] = sortDescending(group.members, getDegree);
  const createLine = ({ pair, ends }) => {
    const [from, to] = ends.map((node) => positions.get(node));
    const coordinates = { x1: `${from.x}%`, y1: from.y, x2: `${to.x}%`, y2: to.y };
    const description = `${joinLabels(pair.members)}: ${formatStrength(pair.strength)}`;
    return createSvgElement(
      "a",
      { href: buildDialogUrl(pair), "aria-label": description },
      createSvgElement("title", {}, description),
      createSvgElement("line", { ...coordinates, class: "target" }),
      createSvgElement("line", { ...coordinates, "stroke-width": Math.min(0.6 + 1.5 * Math.log2(pair.strength), 8) }),
    );
  };
  const createDot = ([node, { x, y }]) => createSvgElement("circle", { cx: `${x}%`, cy: y, r: node === hub ? 8 : 5.5 });
  const createLabel = ([node, { isLeft, x, y }]) => {
    const style = { top: `${y}px`, "--inset": `${isLeft ? 100 - x : x}%` };
    const attributes = { href: buildNodeUrl(node), class: isLeft ? "left" : "right", title: node.label, style };
    return createElement("a", attributes, createName(node));
  };
  return createElement(
    "figure",
    { class: "group" },
    createElement("figcaption", {}, "Around ", createElement("b", {}, hub.name)),
    createElement(
      "div",
      {},
      [...positions].map(createLabel),
      createSvgElement("svg", { height }, group.links.map(createLine), [...positions].map(createDot)),
    ),
  );
}

// The default is the level that most categories are on.
function populateLevels() {
  const members = [...pairs, ...primaryRules].flatMap((record) => record.members);
  const categoriesByLevel = Map.groupBy(members.map(getCategory), (node) => node.level);
  const [defaultLevel] = sortDescending([...categoriesByLevel.keys()], (level) => categoriesByLevel.get(level).length);
  const createOption = (level) =>
    createElement("option", { value: level, selected: level === defaultLevel }, formatLevel(level));
  setChildren("level", data.levels.map(createOption));
}

function renderMapView() {
  const level = getElement("level").value;
  const groups = clusterLinks(buildLinks(level)).slice(0, MAX_GROUPS);
  const emptyMessage = createElement(
    "p",
    { class: "empty" },
    "No complement links two entries of this level. Try another.",
  );
  setChildren("groups", groups.length ? groups.map(createGroup) : emptyMessage);
  setChildren(
    "map-export",
    createExportButtons(
      "Map",
      groups.flatMap((group) => group.links.map((link) => link.pair)),
    ),
  );
  setChildren("heat-map", createHeatMap(getElement("heat-map-mode").value, level));
}
