// The overview: the distinct findings of each kind.
const RANKINGS = {
  value: (pair) => pair.excessValue ?? pair.evidence,
  evidence: (pair) => pair.evidence,
  strength: (pair) => (isComplement(pair) ? pair.strength : -pair.strength),
};

// Two bars on one scale: the baskets that contain the record, and those expected to.
function createComparison(record) {
  const expectedCount = record.expectedCount ?? record.count / record.strength;
  const createBar = (name, count, text) => [
    createElement("dt", {}, name),
    createElement("dd", { class: name, style: { "--fraction": count / Math.max(record.count, expectedCount) } }, text),
  ];
  return createElement(
    "dl",
    { class: "comparison", "aria-label": "Baskets" },
    createBar("together", record.count, formatInteger(record.count)),
    createBar("expected", expectedCount, formatExpectedCount(expectedCount)),
  );
}

const createStatistic = (className, value, caption) =>
  createElement(
    "p",
    { class: `statistic ${className}` },
    createElement("b", {}, value),
    " ",
    createElement("small", {}, caption),
  );

const createStatistics = (record) => [
  createComparison(record),
  createStatistic("strength", formatStrength(record.strength), "as often"),
  record.excessValue != null && createStatistic("money", formatAmount(record.excessValue), `excess ${data.valueColumn}`),
];

// A collapsed list of `records`, which is built when it is first opened.
function createRelatedList(summary, records, { isOpen = false } = {}) {
  if (!records.length) return null;
  const createEntry = (record) =>
    createElement(
      "li",
      { class: record.kind },
      createDialogLink(record),
      createElement("span", {}, createSegmentTag(record), " ", !record.kind && createVerdictTag(record.verdict)),
      createElement("b", {}, formatStrength(record.strength)),
    );
  const list = createElement("ul", {});
  const appendEntries = () => populateElement(list, {}, records.slice(list.children.length).map(createEntry));
  if (isOpen) appendEntries();
  const attributes = { class: "related", open: isOpen, ontoggle: appendEntries };
  return createElement("details", attributes, createElement("summary", {}, summary), list);
}

function createFinding({ representative, related }) {
  const noun = representative.kind ? "narrower or similar pair" : "similar rule";
  return createElement(
    "li",
    { class: `finding ${representative.kind ?? "rule"}` },
    createElement("h4", {}, createDialogLink(representative), createSegmentTag(representative)),
    createElement("p", { class: "sentence" }, (representative.kind ? describePair : describeRule)(representative)),
    createStatistics(representative),
    createRelatedList(formatCount(related.length, noun), related),
  );
}

// Fill the template's section `id`. Without findings it is hidden, unless it has a message for that case.
function renderFindings(id, findings, initialCount) {
  const section = getElement(id);
  const visible = findings.slice(0, getRowLimit(id, initialCount));
  const records = findings.flatMap(({ representative, related }) => [representative, ...related]);
  const emptyMessage = section.querySelector(".empty");
  section.hidden = !findings.length && !emptyMessage;
  section.classList.toggle(
    "has-money",
    pairs.some((pair) => pair.excessValue != null),
  );
  if (emptyMessage) emptyMessage.hidden = findings.length > 0;
  setChildren(`${id}-count`, formatInteger(findings.length));
  setChildren(`${id}-export`, createExportButtons(section.dataset.title, records));
  setChildren(
    `${id}-findings`,
    createElement("ol", {}, visible.map(createFinding)),
    createMoreButton(id, ".finding", visible.length, findings.length),
  );
}

function renderOverview() {
  if (!getElement("across")) return;
  const rankedPairs = sortDescending(filterBySegment(pairs), RANKINGS[getElement("ranking").value]);
  const findingsById = {
    across: groupPairs(rankedPairs.filter(PAIR_FILTERS.across)),
    within: groupPairs(rankedPairs.filter(PAIR_FILTERS.within)),
    substitutes: groupPairs(rankedPairs.filter(PAIR_FILTERS.substitutes)),
    combinations: groupCombinations(filterBySegment(primaryRules)),
  };
  const entries = Object.entries(findingsById).map(([id, findings]) => {
    renderFindings(id, findings, id === "across" ? 8 : 5);
    return { id, title: getElement(id).dataset.title, count: findings.length };
  });
  setChildren("overview-contents", createContents(entries.filter((entry) => entry.count)));
}
