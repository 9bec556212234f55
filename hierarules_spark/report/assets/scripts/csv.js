// Lists as CSV that a spreadsheet opens without evaluating or altering a name.
// Some locales split fields at a semicolon, so a formula can also start after one.
const FORMULA_START = /(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])/g;
const NUMERIC_CODE = /^(0\d+|\d{12,}|\d+e\d+)$/i;

function formatCsvField(value) {
  if (typeof value !== "string") return value ?? "";
  const text = NUMERIC_CODE.test(value) ? `'${value}` : value.replace(FORMULA_START, "$1'");
  return `"${text.replaceAll('"', '""')}"`;
}

const joinLabels = (members) => members.map((node) => node.label).join(" & ");

const PAIR_CSV_FIELDS = [
  ...["a", "b"].flatMap((suffix, index) => [
    [`item_${suffix}`, (pair) => pair.members[index].label],
    [`parent_${suffix}`, (pair) => pair.members[index].parent?.label],
    [`level_${suffix}`, (pair) => pair.members[index].level],
  ]),
  ["segment", (pair) => pair.segment || null],
  ["kind", (pair) => pair.kind],
  ["strength", (pair) => pair.strength],
  ["baskets_together", (pair) => pair.count],
  ["baskets_expected", (pair) => pair.expectedCount],
  ["baskets_a", (pair) => pair.countA],
  ["baskets_b", (pair) => pair.countB],
  ["customers", (pair) => pair.customerCount],
  [`excess_${data.valueColumn}`, (pair) => pair.excessValue],
];

const RULE_CSV_FIELDS = [
  ["antecedent", (rule) => joinLabels(rule.antecedent)],
  ["consequent", (rule) => joinLabels(rule.consequent)],
  ["segment", (rule) => rule.segment || null],
  ["baskets", (rule) => rule.count],
  ["support", (rule) => rule.support],
  ["confidence", (rule) => rule.confidence],
  ["lift", (rule) => rule.lift],
  ["adjusted_lift", (rule) => rule.adjustedLift],
  ["support_lift", (rule) => rule.supportLift],
  ["verdict", (rule) => rule.verdict],
];

// `records` are all pairs or all rules. Fields that are null in every record are omitted.
function buildCsv(records) {
  const fields = (records[0].kind ? PAIR_CSV_FIELDS : RULE_CSV_FIELDS).filter(([, getValue]) =>
    records.some((record) => getValue(record) != null),
  );
  const rows = [
    fields.map(([name]) => name),
    ...records.map((record) => fields.map(([, getValue]) => getValue(record))),
  ];
  return rows.map((row) => `${row.map(formatCsvField).join(",")}\r\n`).join("");
}

function downloadCsv(title, records) {
  // Without a byte order mark, Excel does not read the file as UTF-8.
  const url = URL.createObjectURL(new Blob(["\ufeff", buildCsv(records)], { type: "text/csv" }));
  createElement("a", { href: url, download: `${splitWords(title).join("-").slice(0, 80)}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

async function copyCsv(records) {
  try {
    await navigator.clipboard.writeText(buildCsv(records));
    showStatus(`Copied ${formatCount(records.length, "row")}.`);
  } catch {
    showStatus("The browser did not allow copying. Use Download CSV.");
  }
}

let statusTimeout;
function showStatus(message) {
  setChildren("status", message);
  clearTimeout(statusTimeout);
  statusTimeout = setTimeout(() => setChildren("status"), 4000);
}

function createExportButtons(title, records) {
  if (!records.length) return null;
  const createButton = (text, onclick) => createElement("button", { onclick, "aria-label": `${text}: ${title}` }, text);
  return createElement(
    "div",
    { class: "actions" },
    createButton("Download CSV", () => downloadCsv(title, records)),
    createButton("Copy", () => copyCsv(records)),
  );
}
