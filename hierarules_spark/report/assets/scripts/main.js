// Rendering the view that the URL names, and starting the page.
const VIEW_RENDERERS = {
  overview: renderOverview,
  node: renderNodeView,
  map: renderMapView,
  pairs: renderPairsView,
  rules: renderRulesView,
};
const reportTitle = document.title;
const renderedUrlByView = new Map();

const getCurrentView = () => (getElement(`${getParameter("view")}-view`) ? getParameter("view") : "overview");

// A view is rendered again only if its parameters changed, so that its expanded lists survive a dialog or Back.
function renderView({ force = false } = {}) {
  const view = getCurrentView();
  const url = buildUrl(CLOSED_DIALOG);
  for (const section of document.querySelectorAll(".view")) section.hidden = section.id !== `${view}-view`;
  if (force || renderedUrlByView.get(view) !== url) VIEW_RENDERERS[view]();
  renderedUrlByView.set(view, url);
}

function renderPage() {
  const view = getCurrentView();
  document.body.dataset.view = view;
  synchronizeControls();
  for (const link of document.querySelectorAll("a[data-view]")) {
    link.href = buildViewUrl(link.dataset.view);
    link.ariaCurrent = link.dataset.view === view ? "page" : null;
  }
  renderView();
  document.title =
    view === "overview"
      ? reportTitle
      : `${getElement(`${view}-view`).querySelector("h2").textContent} · ${reportTitle}`;
  renderDialog();
}

// Printing shows every row of the lists, or, if the dialog is open, all of it and nothing else.
function startPrintHandlers() {
  let collapsed = [];
  let focus;
  const setPrinting = (value) => {
    isPrinting = value;
    if (!dialog.open && getCurrentView() !== "overview") renderView({ force: true });
    for (const details of collapsed) details.open = value;
  };
  addEventListener("beforeprint", () => {
    focus = captureFocus();
    collapsed = [...document.querySelectorAll("dialog details:not([open]), #settings:not([open])")];
    for (const details of collapsed) details.ontoggle?.();
    setPrinting(true);
  });
  addEventListener("afterprint", () => {
    setPrinting(false);
    restoreFocus(focus);
  });
  getElement("print").onclick = getElement("dialog-print").onclick = () => print();
}

// The scatter plot is drawn for one width. A phone also reports a resize when its address bar hides.
function startResizeHandler() {
  let width = innerWidth;
  addEventListener("resize", () => {
    if (innerWidth === width) return;
    width = innerWidth;
    if (getCurrentView() === "rules") renderScatter(getMatchingRules());
    else renderedUrlByView.delete("rules");
  });
}

if (getElement("level")) populateLevels();
startPicker();
startPrintHandlers();
startResizeHandler();
startRouter();
document.body.dataset.ready = Math.round(performance.now());
