// The explanation of one pair or rule. Python writes its text, and compresses it in chunks.
const dialog = getElement("dialog");
const CLOSED_BY_URL = "url"; // the dialog's `returnValue`, unless the reader closed it

async function loadExplanation({ type, index }) {
  const chunk = data.explanations[type][Math.floor(index / data.explanationChunkSize)];
  const bytes = Uint8Array.from(atob(chunk), (character) => character.charCodeAt(0));
  const response = new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
  return (await response.json())[index % data.explanationChunkSize];
}

function createExplanationSection([title, steps]) {
  const createStep = ([name, text]) =>
    name
      ? createElement("dl", {}, createElement("dt", {}, name), createElement("dd", {}, text))
      : createElement("p", {}, text);
  return (
    steps.length > 0 && createElement("section", {}, title && createElement("h3", {}, title), steps.map(createStep))
  );
}

function getRelatedRecords(record) {
  if (record.type === "pair") {
    return {
      "The broader pair that it refines": [getRefinedPair(record)].filter(Boolean),
      "Narrower pairs that stand out from it": affinities.filter((pair) => getRefinedPair(pair) === record),
    };
  }
  return {
    "The rule that covers it": [getCoveringRule(record)].filter(Boolean),
    "Narrower rules": rules.filter((rule) => isSpecialization(rule, record)),
    "Broader rules": rules.filter((rule) => isSpecialization(record, rule)),
    "Rules that it covers": rules.filter((rule) => getCoveringRule(rule) === record),
  };
}

const getDialogRecord = () =>
  DIALOG_PARAMETERS.map((type) => recordsByType[type].get(getParameter(type))).find(Boolean);

async function renderDialog() {
  const record = getDialogRecord();
  if (!record) {
    if (!hasDialog(location)) return dialog.close(CLOSED_BY_URL);
    showStatus("This report does not contain the linked pair or rule.");
    return setParameters(CLOSED_DIALOG, { replace: true });
  }
  const [[title, [[, reason], ...steps]], ...sections] = await loadExplanation(record);
  if (record !== getDialogRecord()) return; // the URL changed during decompression
  const tag = record.kind
    ? createElement("span", { class: `tag ${record.kind}` }, record.kind)
    : createVerdictTag(record.verdict);
  const relatedLists = Object.entries(getRelatedRecords(record)).map(([summary, records]) =>
    createRelatedList(`${summary} (${formatInteger(records.length)})`, records, { isOpen: records.length <= 3 }),
  );
  dialog.className = record.kind ?? "rule";
  setChildren("dialog-tags", tag, " ", createSegmentTag(record));
  setChildren("dialog-title", createTitle(record));
  setChildren("reason", reason);
  setChildren("dialog-statistics", createStatistics(record));
  setChildren("dialog-links", createNodeChips(record.members), relatedLists);
  setChildren("explanation", [[title, steps], ...sections].map(createExplanationSection));
  dialog.returnValue = "";
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
  getElement("dialog-title").focus({ preventScroll: true });
}

dialog.onclose = () => {
  if (!dialog.open && dialog.returnValue !== CLOSED_BY_URL && hasDialog(location)) dismissDialog();
};
// A click on the backdrop closes the dialog, unless it ends the double-click that opened it.
dialog.onclick = ({ target, detail, clientX, clientY }) => {
  const { left, right, top, bottom } = dialog.getBoundingClientRect();
  const isOutside = clientX < left || clientX > right || clientY < top || clientY > bottom;
  if (target === dialog && isOutside && detail === 1) dialog.close();
};
getElement("dialog-close").onclick = () => dialog.close();
