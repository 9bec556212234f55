// The views that list all pairs and all rules.
const MAX_NODE_HINTS = 4;

// Apply the search box and the selected cell of the heat map. `isLinked` tests a record against that cell.
function filterRecords(records, isLinked) {
  const cell = ["row", "column"].map((name) => nodesByLabel.get(getParameter(name)));
  const matches = searchRecords(filterBySegment(records), getParameter("search"));
  return cell.every(Boolean) ? matches.filter((record) => isLinked(record, ...cell)) : matches;
}

function createFilterHints(symbol) {
  const cell = ["row", "column"].map((name) => nodesByLabel.get(getParameter(name)));
  const hints = getParameter("search") ? searchNodes(getParameter("search")).slice(0, MAX_NODE_HINTS) : [];
  const clearLink = createElement("a", { href: buildUrl({ row: "", column: "" }) }, "Remove this filter");
  return [
    cell.every(Boolean) &&
      createElement("p", {}, `Only ${cell.map((node) => node.label).join(` ${symbol} `)}. `, clearLink),
    hints.length > 0 && [
      createElement("p", {}, "Or see everything about one of these:"),
      createNodeChips(hints, createName),
    ],
  ];
}

function describeEmptyList(noun) {
  const query = getParameter("search");
  if (query && !searchNodes(query).length) return describeFailedSearch(query);
  return `No ${noun} in this report meets these choices. Try ${query ? "fewer words, " : ""}another choice above, or a broader category.`;
}

function renderPairsView() {
  const records = filterRecords(pairs, linksNodes).filter(PAIR_FILTERS[getElement("kind").value] ?? (() => true));
  const list = {
    id: "pairs",
    title: "Matching pairs",
    exportTitle: "Pairs",
    columns: PAIR_COLUMNS,
    initialCount: ROWS_PER_PAGE,
  };
  setChildren("pair-hints", createFilterHints("+"));
  setChildren("pair-list", createList({ ...list, records, emptyMessage: describeEmptyList("pair") }));
}

const rulesInTableOrder = [...new Set([...data.sortedRuleIndices.map((index) => rules[index]), ...rules])];

function getMatchingRules() {
  const verdict = getElement("verdict")?.value;
  const leadsTo = (rule, source, target) =>
    hasNodeUnder(rule.antecedent, source) && hasNodeUnder(rule.consequent, target);
  return filterByZoom(filterRecords(rulesInTableOrder, leadsTo).filter((rule) => !verdict || rule.verdict === verdict));
}

function renderRulesView() {
  const list = {
    id: "rules",
    title: "Matching rules",
    exportTitle: "Rules",
    columns: RULE_COLUMNS,
    initialCount: ROWS_PER_PAGE,
  };
  const records = getMatchingRules();
  setChildren("rule-hints", createFilterHints("→"));
  setChildren("rule-list", createList({ ...list, records, emptyMessage: describeEmptyList("rule") }));
  renderScatter(records);
}
