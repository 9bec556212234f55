// The combobox that opens the view of a category or product.
const MAX_SUGGESTIONS = 10;

function startPicker() {
  const [input, listbox] = ["picker", "suggestions"].map(getElement);
  let suggestions = [];
  let activeIndex = 0;

  function setExpanded(isExpanded) {
    listbox.hidden = !isExpanded;
    input.ariaExpanded = isExpanded;
    if (!isExpanded) input.removeAttribute("aria-activedescendant");
  }

  function selectNode(node) {
    input.value = "";
    setExpanded(false);
    navigate(buildNodeUrl(node));
  }

  function createOption(node, index) {
    const attributes = { id: `suggestion-${index}`, role: "option", "aria-selected": String(index === activeIndex) };
    const details = `${formatLevel(node.level)}\n${formatCount(node.count, "basket")}`;
    return createElement(
      "li",
      { ...attributes, onclick: () => selectNode(node) },
      createName(node),
      createElement("small", {}, details),
    );
  }

  function renderSuggestions() {
    const failure =
      !suggestions.length && createElement("li", { class: "empty", role: "alert" }, describeFailedSearch(input.value));
    setChildren("suggestions", suggestions.map(createOption), failure);
    input.setAttribute("aria-activedescendant", `suggestion-${activeIndex}`);
    setExpanded(input.value.trim() !== "");
    getElement(`suggestion-${activeIndex}`)?.scrollIntoView({ block: "nearest" });
  }

  input.oninput = input.onfocus = () => {
    suggestions = input.value.trim() ? searchNodes(input.value).slice(0, MAX_SUGGESTIONS) : [];
    activeIndex = 0;
    renderSuggestions();
  };
  input.onblur = () => setExpanded(false);
  listbox.onmousedown = (event) => event.preventDefault(); // keeps the focus in `input` until the click
  input.onkeydown = (event) => {
    if (event.key === "Escape") setExpanded(false);
    if (!suggestions.length || event.isComposing) return;
    if (event.key === "Enter" && !listbox.hidden) selectNode(suggestions[activeIndex]);
    const step = { ArrowDown: 1, ArrowUp: suggestions.length - 1 }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    activeIndex = (activeIndex + step) % suggestions.length;
    renderSuggestions();
  };
}
