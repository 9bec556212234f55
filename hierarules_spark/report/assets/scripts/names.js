// Nodes, pairs and rules as elements and as sentences.

// What disambiguates a name: its code, and its nearest ancestor with another name.
function describeContext(node) {
  const ancestor = getPath(node).findLast((other) => other.name !== node.name);
  const location = ancestor ? `in ${ancestor.name}` : node.isItem ? data.parentlessNote : formatLevel(node.level);
  return [node.code, location].filter(Boolean).join(", ");
}

const addBreaksAfterSlashes = (text) =>
  text.split(/(?<=\/)/).map((part, index) => [index > 0 && createElement("wbr", {}), part]);

const createName = (node) =>
  createElement(
    "span",
    { class: "name" },
    createElement("bdi", {}, addBreaksAfterSlashes(node.name)),
    " ",
    createElement("small", {}, describeContext(node)),
  );

// A pair that was derived from a rule has `kind` as well as the rule's sides.
function createTitle(record) {
  const getOperator = (index) => {
    if (record.kind) return isComplement(record) ? "+" : "or";
    return index === record.antecedent.length ? "→" : "+";
  };
  // An operator wraps together with the name that follows it.
  const createTerm = (node, index) => {
    const operator = index > 0 && createElement("span", { class: "operator" }, ` ${getOperator(index)} `);
    return createElement("span", {}, operator, createName(node));
  };
  return createElement("span", { class: "names" }, record.members.map(createTerm));
}

const createDialogLink = (record, content = createTitle(record)) =>
  createElement("a", { href: buildDialogUrl(record), class: "record", "aria-haspopup": "dialog" }, content);
const createNodeLink = (node, content = node.name) => createElement("a", { href: buildNodeUrl(node) }, content);
const createNameWithCode = (node) => [node.name, node.code && createElement("small", {}, ` ${node.code}`)];

function createNodeChips(chipNodes, createContent = createNameWithCode) {
  const createChip = (node) => createElement("li", {}, createNodeLink(node, createContent(node)));
  return createElement("ul", { class: "chips" }, chipNodes.map(createChip));
}

const createVerdictTag = (verdict) => verdict && createElement("span", { class: `tag ${verdict}` }, verdict);
const createSegmentTag = ({ segment }) =>
  segment ? createElement("span", { class: "tag" }, `${data.segmentColumn} ${segment}`) : null;

// Members with equal names, such as two flavours, are distinguished by their labels.
function joinNames(side, members) {
  const isAmbiguous = (node) => members.some((other) => other !== node && other.name === node.name);
  return side.map((node) => (isAmbiguous(node) ? node.label : node.name)).join(" and ");
}

function describePair(pair) {
  const [a, b] = pair.members.map((node) => joinNames([node], pair.members));
  const [actual, expected] = [pair.count, pair.expectedCount].map((count) => formatPercent(count / pair.countA));
  if (!isComplement(pair)) {
    const subject = pair.count
      ? `Only ${actual} of baskets with ${a} also contain`
      : `No basket with ${a} also contains`;
    return `${subject} ${b}, where ${expected} would be expected.`;
  }
  const customers = pair.customerCount
    ? ` ${formatCount(pair.customerCount, "customer").replace(" ", "\u00a0")} bought them together.`
    : "";
  return `${actual} of baskets with ${a} also contain ${b}, where ${expected} would be expected.${customers}`;
}

function describeRule(rule) {
  const [antecedent, consequent] = [rule.antecedent, rule.consequent].map((side) => joinNames(side, rule.members));
  return (
    `${formatPercent(rule.confidence)} of baskets with ${antecedent} also contain ${consequent}, ` +
    `where ${formatPercent(rule.confidence / rule.strength)} would be expected.`
  );
}
