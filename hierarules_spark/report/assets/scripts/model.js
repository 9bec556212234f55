// The nodes, rules and pairs that `payload.py` embeds. Rules and pairs are stored in descending order of rank.
const data = JSON.parse(getElement("data").textContent);

const decodeTable = ({ columns, rows }) =>
  rows.map((row, index) => {
    const record = { index };
    columns.forEach((column, columnIndex) => (record[column] = row[columnIndex]));
    return record;
  });

const nodes = decodeTable(data.nodes);
const getNodes = (indices) => indices.map((index) => nodes[index]);
for (const node of nodes) Object.assign(node, { parent: nodes[node.parent], ancestors: getNodes(node.ancestors) });
const nodesByLabel = new Map(nodes.map((node) => [node.label, node]));

const isUnder = (node, ancestor) => node === ancestor || node.ancestors.includes(ancestor);
const areRelated = (left, right) => isUnder(left, right) || isUnder(right, left);
const hasNodeUnder = (members, ancestor) => members.some((node) => isUnder(node, ancestor));
const getPath = (node) => (node ? [...getPath(node.parent), node] : []);
const getNodeSetKey = (members) => String(members.map((node) => node.index).sort());
const getNodeAtLevel = (node, level) => [node, ...node.ancestors].find((other) => other.level === level);

// The highest category under a root, or else the root. Findings in the same categories are grouped.
function getCategory(node) {
  const [root, child] = getPath(node).filter((other) => !other.isOnlyRoot || other === node);
  return child && !child.isItem ? child : root;
}

// The key of a rule or pair in the URL. Ids repeat across segments.
const buildKey = (id, segment) => (segment ? `${id}:${segment}` : id);

const rules = decodeTable(data.rules).map((rule) => {
  const [antecedent, consequent] = [rule.antecedent, rule.consequent].map(getNodes);
  const members = [...antecedent, ...consequent];
  const strength = rule.verdict === "interesting" ? rule.adjustedLift : rule.lift;
  const key = buildKey(rule.id, rule.segment);
  return Object.assign(rule, { type: "rule", key, antecedent, consequent, members, strength });
});
const hasInterestingRules = rules.some((rule) => rule.verdict === "interesting");
const primaryRules = hasInterestingRules ? rules.filter((rule) => rule.verdict === "interesting") : rules;

function decodeAffinity(pair) {
  const key = buildKey(pair.id, pair.segment);
  return Object.assign(pair, { type: "pair", key, members: getNodes(pair.members) });
}

// For a run without affinities: the best rule for each unordered pair of nodes. Its link opens the rule.
function derivePairs() {
  const getPairKey = (rule) => buildKey(getNodeSetKey(rule.members), rule.segment);
  const candidates = primaryRules.filter((rule) => rule.members.length === 2 && rule.strength > 1);
  return [...Map.groupBy(candidates, getPairKey).values()].map(([rule]) => ({
    ...rule,
    kind: "complement",
    countA: rule.antecedentCount,
    countB: rule.consequentCount,
    expectedCount: rule.count / rule.strength,
    evidence: 2 * rule.count * (Math.log(rule.strength) - 1 + 1 / rule.strength),
    sameCategory: getCategory(rule.members[0]) === getCategory(rule.members[1]),
  }));
}

const affinities = decodeTable(data.affinities).map(decodeAffinity);
const pairs = data.hasAffinities ? affinities : sortDescending(derivePairs(), (pair) => pair.evidence);
const recordsByType = {
  rule: new Map(rules.map((rule) => [rule.key, rule])),
  pair: new Map(affinities.map((pair) => [pair.key, pair])),
};
const getCoveringRule = (rule) => recordsByType.rule.get(buildKey(rule.coveredBy, rule.segment));
const getRefinedPair = (pair) => recordsByType.pair.get(buildKey(pair.refines, pair.segment));

const isComplement = (pair) => pair.kind === "complement";
const PAIR_FILTERS = {
  across: (pair) => isComplement(pair) && !pair.sameCategory,
  within: (pair) => isComplement(pair) && pair.sameCategory,
  complements: isComplement,
  substitutes: (pair) => !isComplement(pair),
};

// Whether one member of `pair` is under `first` and the other is under `second`.
const linksNodes = ({ members: [a, b] }, first, second) =>
  (isUnder(a, first) && isUnder(b, second)) || (isUnder(b, first) && isUnder(a, second));

// Whether `rule` results from replacing nodes of `general` by their descendants.
function isSpecialization(rule, general) {
  const isSideUnder = (side) =>
    general[side].every((ancestor) => hasNodeUnder(rule[side], ancestor)) &&
    rule[side].every((node) => general[side].some((ancestor) => isUnder(node, ancestor)));
  return rule !== general && rule.segment === general.segment && ["antecedent", "consequent"].every(isSideUnder);
}
