// The view of one category or product, and the index of categories that is shown without one.
const MAX_CHIPS = 40;

// Return the `candidates` with one member that satisfies `isOwn`, and one that is unrelated to `node`.
function orientPairs(candidates, node, isOwn) {
  return candidates.flatMap((pair) => {
    const ownIndex = pair.members.findIndex(isOwn);
    const [own, partner] = [pair.members[ownIndex], pair.members[1 - ownIndex]];
    if (!own || areRelated(partner, node)) return [];
    return { ...pair, own, partner, ownFraction: pair.count / (ownIndex ? pair.countB : pair.countA) };
  });
}

function definePartnerColumns(title, ownTitle) {
  const [strengthColumn, ...otherColumns] = PAIR_MEASURE_COLUMNS;
  return [
    defineNameColumn(
      "name",
      title,
      (pair) => [pair.partner],
      (pair) => createDialogLink(pair, createName(pair.partner)),
    ),
    defineNameColumn(
      "own",
      ownTitle,
      (pair) => [pair.own],
      (pair) => createNodeLink(pair.own, createName(pair.own)),
    ),
    strengthColumn,
    defineColumn("ownFraction", "Share of those", formatPercent),
    ...otherColumns,
  ];
}

function defineNodeLists(node) {
  const isInside = (member) => isUnder(member, node);
  const isAncestor = (member) => node.ancestors.includes(member) && (member.parent || member === node.parent);
  const complements = filterBySegment(pairs).filter(isComplement);
  const substitutes = filterBySegment(pairs).filter(PAIR_FILTERS.substitutes);
  const selectRules = (side, otherSide) =>
    filterBySegment(primaryRules).filter((rule) => rule[side].some(isInside) && !rule[otherSide].some(isInside));
  const ruleNoun = hasInterestingRules ? "interesting rule" : "rule";
  const ruleHint = data.minConfidence
    ? ` Rules need a confidence of ${formatPrecisePercent(data.minConfidence)} here.`
    : "";
  const liftNote = data.isReviewed ? " Adjusted lift allows for basket size only." : "";
  const partnerColumns = definePartnerColumns("Goes with", "In baskets with");
  const omittedKeys = hasInterestingRules ? ["lift", "support", "supportLift", "verdict"] : [];
  const ruleColumns = RULE_COLUMNS.filter((column) => !omittedKeys.includes(column.key));
  return [
    {
      id: "goes-with",
      title: "What goes with it",
      description: "Bought on the same trip more often than expected, the best proven first.",
      records: orientPairs(complements, node, isInside),
      columns: partnerColumns,
      emptyMessage: `This report has no complement of its own for it.${node.parent ? " Try a broader category above." : ""}`,
    },
    {
      id: "inherited",
      title: "What goes with its category",
      description: "Found for a broader category as a whole.",
      records: orientPairs(complements, node, isAncestor),
      columns: partnerColumns,
    },
    {
      id: "inside",
      title: "Bought together within it",
      records: complements.filter((pair) => pair.members.every(isInside)),
      columns: PAIR_COLUMNS,
    },
    {
      id: "leads-to-it",
      title: "What leads to it",
      description: `Baskets with the left side tend to contain it.${liftNote}`,
      records: selectRules("consequent", "antecedent"),
      columns: ruleColumns,
      emptyMessage: `No ${ruleNoun} in this report leads to it.${ruleHint}`,
    },
    {
      id: "it-leads-to",
      title: "What it leads to",
      description: `Baskets with it tend to contain the right side.${liftNote}`,
      records: selectRules("antecedent", "consequent"),
      columns: ruleColumns,
      emptyMessage: `No ${ruleNoun} in this report leads from it.${ruleHint}`,
    },
    {
      id: "replaces",
      title: "What substitutes for it",
      description: "Bought together much less often than expected: shoppers choose one or the other.",
      records: substitutes.filter((pair) => pair.members.some((member) => areRelated(member, node))),
      columns: PAIR_COLUMNS,
      emptyMessage: data.hasAffinities
        ? "This report has no substitute for it."
        : "Finding substitutes needs a run with affinities.",
    },
  ];
}

// The descendants of `parent`, or the roots, at the next level: those with the most findings first.
function createChildChips(parent) {
  const members = [...filterBySegment(pairs), ...filterBySegment(primaryRules)].flatMap((record) => record.members);
  const membersByNode = Map.groupBy(members.flatMap(getPath), (node) => node);
  const children = sortDescending(
    [...membersByNode.keys()].filter((node) => node.parent === parent),
    (node) => node.count,
  );
  return children.length > 0 && createNodeChips(children.slice(0, MAX_CHIPS));
}

function renderNodeView() {
  const label = getParameter("node");
  const node = nodesByLabel.get(label);
  const links = [
    createElement("a", { href: buildViewUrl("node") }, "All"),
    ...getPath(node?.parent).map((ancestor) => createNodeLink(ancestor)),
  ];
  setChildren("breadcrumb", node && links.map((link) => [link, " › "]));
  setChildren("node-title", node?.name ?? "Look up a category or product");
  setChildren("node-children", createChildChips(node));
  if (!node) {
    setChildren(
      "node-facts",
      label && `This report has no “${label}”. `,
      "Type a name or a code in the search box, or start here.",
    );
    setChildren("node-contents");
    return setChildren("node-lists");
  }
  const baskets = `in ${formatCount(node.count, "basket")}, ${formatPercent(node.count / data.basketCount)} of all`;
  const facts = [formatLevel(node.level), node.code, node.isItem && !node.parent && data.parentlessNote, baskets];
  setChildren("node-facts", facts.filter(Boolean).join(" · "), data.segmentColumn && " baskets in all segments");
  const lists = defineNodeLists(node).filter((list) => list.records.length || list.emptyMessage);
  setChildren("node-contents", createContents(lists.map((list) => ({ ...list, count: list.records.length }))));
  setChildren(
    "node-lists",
    lists.map((list) => createList({ ...list, exportTitle: `${node.name}: ${list.title}` })),
  );
}
