// The URL fragment is the only store of view state, so links, reload, Back and Forward all work.
const DIALOG_PARAMETERS = ["pair", "rule"];

const getParameters = (url = location) => new URLSearchParams(url.hash.slice(1));
const getParameter = (name) => getParameters().get(name) ?? "";
const hasDialog = (url) => DIALOG_PARAMETERS.some((name) => getParameters(url).has(name));
const CLOSED_DIALOG = Object.fromEntries(DIALOG_PARAMETERS.map((name) => [name, ""]));

// An empty value removes a parameter. The URL is absolute, as a fragment in a notebook's iframe resolves to its host.
function buildUrl(changes, parameters = getParameters()) {
  for (const [name, value] of Object.entries(changes)) {
    if (value) parameters.set(name, value);
    else parameters.delete(name);
  }
  return `${location.href.split("#")[0]}#${parameters}`;
}

const buildViewUrl = (view, parameters = {}) =>
  buildUrl({ view, segment: getParameter("segment"), ...parameters }, new URLSearchParams());
const buildNodeUrl = (node) => buildViewUrl("node", { node: node.label });
const buildDialogUrl = (record) => buildUrl({ ...CLOSED_DIALOG, [record.type]: record.key });

function filterBySegment(records) {
  const segment = getParameter("segment");
  return data.segments.includes(segment) ? records.filter((record) => record.segment === segment) : records;
}

// Rendering may replace the focused element, so a selector for its replacement is stored with it.
function captureFocus() {
  const element = document.activeElement;
  const href = element.getAttribute("href");
  const selector = element.id ? `#${CSS.escape(element.id)}` : href && `a[href="${CSS.escape(href)}"]`;
  return { element, selector };
}

function restoreFocus({ element, selector }) {
  const candidates = [element, ...(selector ? document.querySelectorAll(selector) : [])];
  const target = candidates.find((candidate) => candidate.checkVisibility());
  target?.focus({ preventScroll: true });
}

const focusByUrl = new Map();

// `dialogDepth` counts the history entries since the dialog opened. It is 0 if the page was loaded with one.
function getNextDialogDepth(url) {
  if (!hasDialog(new URL(url))) return 0;
  if (!hasDialog(location)) return 1;
  return history.state?.dialogDepth ? history.state.dialogDepth + 1 : 0;
}

// Consecutive calls with the same `mergeKey`, such as keystrokes, share one history entry.
function navigate(url, { replace = false, mergeKey = null } = {}) {
  const focus = captureFocus();
  const getPageKey = () => [getParameter("view"), getParameter("node")].join();
  const previousPageKey = getPageKey();
  const isMerged = replace || url === location.href || (mergeKey && history.state?.mergeKey === mergeKey);
  const state = isMerged ? history.state : { dialogDepth: getNextDialogDepth(url), mergeKey };
  focusByUrl.set(location.href, focus);
  history[isMerged ? "replaceState" : "pushState"](state, "", url);
  renderPage();
  if (hasDialog(location)) return;
  if (getPageKey() === previousPageKey) return restoreFocus(focus);
  scrollTo(0, 0);
  document.querySelector(".view:not([hidden]) h2").focus({ preventScroll: true });
}

const setParameters = (changes, options) => navigate(buildUrl(changes), options);

function dismissDialog() {
  if (history.state?.dialogDepth) history.go(-history.state.dialogDepth);
  else setParameters(CLOSED_DIALOG, { replace: true });
}

// A control with a `name` shows the parameter of that name. A list shows its default for an unknown value.
function synchronizeControls() {
  for (const control of document.querySelectorAll("select[name], input[name]")) {
    if (control.value !== getParameter(control.name)) control.value = getParameter(control.name);
    if (control.selectedIndex < 0) control.selectedIndex = control.querySelector("[selected]")?.index ?? 0;
  }
}

function startRouter() {
  addEventListener("popstate", () => {
    const focus = focusByUrl.get(location.href) ?? captureFocus();
    renderPage();
    restoreFocus(focus);
  });
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href]:not([download])");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    navigate(link.getAttribute("href"));
  });
  addEventListener("input", ({ target: { name, value, type } }) => {
    if (name) setParameters({ [name]: value }, { mergeKey: type === "search" ? name : null });
  });
  renderPage();
}
