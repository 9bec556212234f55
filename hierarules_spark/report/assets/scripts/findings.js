// Grouping pairs and rules into distinct findings. A finding is a `representative`, and the records `related` to it.
const COMBINATION_SIZE = 3;

// One finding for each pair of categories, led by its best pair that refines no other.
function groupPairs(rankedPairs) {
  const pairSet = new Set(rankedPairs);
  const getBroadest = (pair) => (pairSet.has(getRefinedPair(pair)) ? getBroadest(getRefinedPair(pair)) : pair);
  const getGroupKey = (pair) => getNodeSetKey(getBroadest(pair).members.map(getCategory));
  const positions = new Map(rankedPairs.map((pair, position) => [pair, position]));
  const findings = [...Map.groupBy(rankedPairs, getGroupKey).values()].map((group) => {
    const representative = group.find((pair) => getBroadest(pair) === pair);
    return { representative, related: group.filter((pair) => pair !== representative) };
  });
  return findings.sort((left, right) => positions.get(left.representative) - positions.get(right.representative));
}

// Rules are not adjusted for customers, so a complement at some level must link each member to another.
function createConfirmationTest() {
  const directedPairs = affinities.filter(isComplement).flatMap(({ segment, members: [a, b] }) => [
    { segment, source: a, target: b },
    { segment, source: b, target: a },
  ]);
  const pairsByCategory = Map.groupBy(directedPairs, ({ source }) => getCategory(source));
  const isLinked = (rule, node) =>
    pairsByCategory
      .get(getCategory(node))
      ?.some(
        ({ segment, source, target }) =>
          segment === rule.segment &&
          areRelated(source, node) &&
          rule.members.some((other) => other !== node && areRelated(target, other)),
      );
  return (rule) => rule.members.every((node) => isLinked(rule, node));
}

// One finding for each set of rules of three nodes that share two categories with their representative.
function groupCombinations(rankedRules) {
  const isConfirmed = data.hasAffinities ? createConfirmationTest() : () => true;
  const findings = [];
  const findingsByKey = new Map();
  for (const rule of rankedRules.filter((rule) => rule.members.length === COMBINATION_SIZE && isConfirmed(rule))) {
    const categories = rule.members.map(getCategory);
    const keys = categories.map((_, index) => getNodeSetKey(categories.toSpliced(index, 1)));
    const existing = keys.map((key) => findingsByKey.get(key)).find(Boolean);
    if (existing) {
      existing.related.push(rule);
    } else {
      findings.push({ representative: rule, related: [] });
      for (const key of keys) findingsByKey.set(key, findings.at(-1));
    }
  }
  return findings;
}
