// The heat map of complements, or of rules, between the nodes of one level.
const MAX_HEAT_MAP_SIZE = 14;

const formatCompact = createFormatter({ notation: "compact" });
const getExcessCount = (pair) => pair.count - pair.expectedCount;

// For each mode: the records, the pairs of sides that they link, and the value and link of a cell.
const HEAT_MAP_MODES = {
  pairs: {
    getRecords: () => pairs.filter(isComplement),
    getSides: ({ members: [a, b] }) => [
      [[a], [b]],
      [[b], [a]],
    ],
    getWeight: getExcessCount,
    getValue: (records) => Math.max(...records.map(getExcessCount)),
    parameters: { kind: "complements" },
    caption:
      "Baskets beyond those expected, for the largest complement between each row and column. Select a cell to list its pairs.",
  },
  rules: {
    getRecords: () => primaryRules,
    getSides: (rule) => [[rule.antecedent, rule.consequent]],
    getWeight: () => 1,
    getValue: (records) => records.length,
    parameters: { verdict: hasInterestingRules ? "interesting" : "" },
    caption: `How many ${hasInterestingRules ? "interesting " : ""}rules in this report lead from each row to each column. Select a cell to list them.`,
  },
};

function createHeatMap(view, level) {
  const mode = HEAT_MAP_MODES[view];
  const project = (side) => [...new Set(side.map((node) => getNodeAtLevel(node, level)))].filter(Boolean);
  const entries = filterBySegment(mode.getRecords()).flatMap((record) =>
    mode
      .getSides(record)
      .flatMap(([sources, targets]) =>
        project(sources).flatMap((row) => project(targets).map((column) => ({ row, column, record }))),
      ),
  );
  if (!entries.length)
    return createElement("p", { class: "empty" }, "There is nothing to show at this level. Try another.");
  const [rows, columns] = ["row", "column"].map((axis) => {
    const groups = [...Map.groupBy(entries, (entry) => entry[axis])];
    const weights = groups.map(([node, group]) => [
      node,
      sumBy(group, ({ row, column, record }) => (row === column ? 0 : mode.getWeight(record))),
    ]);
    return sortDescending(weights, ([, weight]) => weight)
      .slice(0, MAX_HEAT_MAP_SIZE)
      .map(([node]) => node);
  });
  const cells = Map.groupBy(entries, ({ row, column }) => [row.index, column.index].join());
  const values = rows.map((row) =>
    columns.map((column) => {
      const cell = cells.get([row.index, column.index].join());
      return cell ? mode.getValue(cell.map((entry) => entry.record)) : 0;
    }),
  );
  const maxValue = Math.max(...values.flat());
  const createCell = (row, column, value) => {
    if (!value) return createElement("td", {});
    const href = buildViewUrl(view, { ...mode.parameters, row: row.label, column: column.label });
    const shade = Math.round(4 * Math.sqrt(value / maxValue));
    const title = `${row.label}, ${column.label}: ${formatCompact(value)}`;
    return createElement("td", {}, createElement("a", { href, title, class: `shade-${shade}` }, formatCompact(value)));
  };
  const createHeader = (scope, node) =>
    createElement("th", { scope, title: node.label }, createElement("span", {}, node.label));
  const createHeatMapRow = (row, rowIndex) =>
    createElement(
      "tr",
      {},
      createHeader("row", row),
      columns.map((column, index) => createCell(row, column, values[rowIndex][index])),
    );
  const table = createElement(
    "table",
    {},
    createElement(
      "thead",
      {},
      createElement(
        "tr",
        {},
        createElement("td", {}),
        columns.map((node) => createHeader("col", node)),
      ),
    ),
    createElement("tbody", {}, rows.map(createHeatMapRow)),
  );
  return [createElement("p", { class: "note" }, mode.caption), createElement("div", { class: "scroller" }, table)];
}
