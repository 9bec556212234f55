// Sortable lists. A column has a `key`, a `title`, `getValue` for sorting, and `format` for display.
const collator = new Intl.Collator("en", { numeric: true });
const ROWS_PER_PAGE = 25;

const defineColumn = (key, title, format, options = {}) => ({
  key,
  title,
  format,
  getValue: (record) => record[key],
  ...options,
});
const defineNameColumn = (key, title, getMembers, format) =>
  defineColumn(key, title, (_, record) => format(record), {
    getValue: (record) => joinLabels(getMembers(record)),
    isText: true,
  });

const SEGMENT_COLUMN = defineColumn("segment", data.segmentColumn, String, { isText: true });
const EXCESS_VALUE_TITLE = `Excess ${data.valueColumn}`;

const PAIR_MEASURE_COLUMNS = [
  defineColumn("strength", "Strength", formatStrength, { isStrength: true }),
  defineColumn("count", "Baskets together", formatInteger),
  defineColumn("expectedCount", "Baskets expected", formatExpectedCount),
  defineColumn("customerCount", "Customers", formatInteger),
  defineColumn("excessValue", EXCESS_VALUE_TITLE, formatAmount),
  SEGMENT_COLUMN,
];
const PAIR_COLUMNS = [
  defineNameColumn("name", "Pair", (pair) => pair.members, createDialogLink),
  ...PAIR_MEASURE_COLUMNS,
];
const RULE_COLUMNS = [
  defineNameColumn("name", "Rule", (rule) => rule.members, createDialogLink),
  defineColumn("adjustedLift", "Adjusted lift", formatDecimal, { isStrength: data.isReviewed }),
  defineColumn("lift", "Lift", formatDecimal, { isStrength: !data.isReviewed }),
  defineColumn("count", "Baskets", formatInteger),
  defineColumn("support", "Support", formatPrecisePercent),
  defineColumn("confidence", "Confidence", formatPrecisePercent),
  defineColumn("supportLift", "Support lift", formatDecimal),
  defineColumn("verdict", "Verdict", createVerdictTag, { isText: true }),
  SEGMENT_COLUMN,
];

// Nulls come last in either direction.
function sortRecords(records, column, isDescending) {
  const compare = column.isText ? collator.compare : (left, right) => left - right;
  return records
    .map((record) => [column.getValue(record), record])
    .sort(([left], [right]) =>
      left == null || right == null ? (left == null) - (right == null) : compare(left, right) * (isDescending ? -1 : 1),
    )
    .map(([, record]) => record);
}

const getColumnClass = (column) => (column.isStrength ? "number strength" : column.isText ? "text" : "number");

// `direction` is the column's `aria-sort`, or null if the list is not sorted by it.
function createHeaderCell(listId, column, direction) {
  const isDescendingNext = direction ? direction === "ascending" : !column.isText;
  const onclick = () => setParameters({ [`${listId}.sort`]: `${isDescendingNext ? "-" : ""}${column.key}` });
  const button = createElement("button", { id: `${listId}-sort-${column.key}`, onclick }, column.title);
  return createElement("th", { scope: "col", class: getColumnClass(column), "aria-sort": direction }, button);
}

function createRow(record, columns) {
  const createCell = (column) => {
    const value = column.getValue(record);
    const attributes = { class: getColumnClass(column), "data-title": column.title };
    return createElement("td", attributes, value == null ? "–" : column.format(value, record));
  };
  return createElement("tr", { class: record.kind }, columns.map(createCell));
}

const getRowLimit = (listId, initialCount) => Math.max(Number(getParameter(`${listId}.rows`)) || 0, initialCount);

// Activating the button moves the focus to the first new element that matches `rowSelector`.
function createMoreButton(listId, rowSelector, visibleCount, totalCount) {
  if (visibleCount >= totalCount) return null;
  const onclick = () => {
    setParameters({ [`${listId}.rows`]: visibleCount + Math.max(visibleCount, ROWS_PER_PAGE) }, { replace: true });
    getElement(listId).querySelectorAll(rowSelector)[visibleCount].querySelector("a").focus();
  };
  const remaining = formatInteger(totalCount - visibleCount);
  return createElement(
    "button",
    { class: "more", "data-remaining": remaining, onclick },
    `Show more (${remaining} left)`,
  );
}

// Buttons that scroll to the sections of a long view. Each entry has the `id` of one, a `title` and a `count`.
function createContents(entries) {
  const createButton = ({ id, title, count }) => {
    const onclick = () => {
      getElement(id).scrollIntoView();
      getElement(id).querySelector("h3").focus({ preventScroll: true });
    };
    return createElement("button", { onclick }, createElement("b", {}, formatInteger(count)), " ", title);
  };
  return entries.map(createButton);
}

let isPrinting = false;

function createList({ id, title, exportTitle = title, description, records, columns, emptyMessage, initialCount = 8 }) {
  const visibleColumns = columns.filter((column) => records.some((record) => (column.getValue(record) ?? "") !== ""));
  const sortParameter = getParameter(`${id}.sort`);
  const isDescending = sortParameter.startsWith("-");
  const sortColumn = columns.find((column) => column.key === sortParameter.replace("-", ""));
  const sorted = sortColumn ? sortRecords(records, sortColumn, isDescending) : records;
  const visible = isPrinting ? sorted : sorted.slice(0, getRowLimit(id, initialCount));
  const getDirection = (column) => (column !== sortColumn ? null : isDescending ? "descending" : "ascending");
  const headerCells = visibleColumns.map((column) => createHeaderCell(id, column, getDirection(column)));
  const table = createElement(
    "table",
    { "aria-label": title },
    createElement("thead", {}, createElement("tr", {}, headerCells)),
    createElement(
      "tbody",
      {},
      visible.map((record) => createRow(record, visibleColumns)),
    ),
  );
  return createElement(
    "section",
    { id, class: "list" },
    createElement(
      "header",
      {},
      createElement(
        "h3",
        { tabindex: -1 },
        title,
        " ",
        createElement("span", { class: "count" }, formatInteger(records.length)),
      ),
      createExportButtons(exportTitle, sorted),
      description && records.length > 0 && createElement("p", {}, description),
    ),
    records.length ? table : createElement("p", { class: "empty" }, emptyMessage),
    createMoreButton(id, "tbody tr", visible.length, sorted.length),
  );
}
