// Element construction and number formats. Names enter the page only as text nodes and attribute values.
const getElement = (id) => document.getElementById(id);

// Attributes and children that are null, undefined or false are omitted. `style` maps CSS properties to values.
function populateElement(element, { style = {}, ...attributes }, children) {
  const isPresent = (value) => value != null && value !== false;
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else if (isPresent(value)) element.setAttribute(name, value);
  }
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  for (const child of children.flat(Infinity)) if (isPresent(child)) element.append(child);
  return element;
}

const createElement = (tag, attributes, ...children) =>
  populateElement(document.createElement(tag), attributes, children);

const createSvgElement = (tag, attributes, ...children) =>
  populateElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function setChildren(id, ...children) {
  getElement(id).replaceChildren();
  populateElement(getElement(id), {}, children);
}

function createFormatter(options) {
  const formatter = new Intl.NumberFormat("en", options);
  return (value) => (value == null ? "–" : formatter.format(value));
}

const formatInteger = createFormatter({ maximumFractionDigits: 0 });
const formatDecimal = createFormatter({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
const formatTenths = createFormatter({ minimumFractionDigits: 1, maximumFractionDigits: 1 });
const formatPercent = createFormatter({ style: "percent", maximumSignificantDigits: 2 });
const formatPrecisePercent = createFormatter({ style: "percent", maximumSignificantDigits: 3 });
const formatAmount = (value) => (Math.abs(value) < 10 ? formatDecimal : formatInteger)(value);
const formatExpectedCount = (value) => (value < 10 ? formatTenths : formatInteger)(value);
const formatRatio = (value) => (value < 1 ? formatDecimal : value < 10 ? formatTenths : formatInteger)(value);
const formatStrength = (value) => `${formatRatio(value)}×`;
const formatCount = (count, noun) => `${formatInteger(count)} ${noun}${count === 1 ? "" : "s"}`;
const formatLevel = (level) => level.replaceAll("_", " ");

const sumBy = (items, getValue) => items.reduce((total, item) => total + getValue(item), 0);
const sortDescending = (items, getValue) => items.toSorted((left, right) => getValue(right) - getValue(left));
