// The plot of support against confidence. Its x coordinate is log10(support), and zooming filters the list.
const MAX_DOTS = 1500;
const PLOT_MARGIN = { top: 12, right: 16, bottom: 42, left: 46 };
const LIFT_THRESHOLDS = [1.5, 2, 4, 8];

const clamp = (value, min, max) => Math.min(Math.max(value, min), max);
const getPoint = (rule) => [Math.log10(rule.support), rule.confidence];
const getLift = (rule) => rule.adjustedLift ?? rule.lift;

// Return the zoomed ranges [[minX, maxX], [minY, maxY]], or null.
function getZoom() {
  const [minX, maxX, minY, maxY] = getParameter("zoom").split("_").map(Number);
  return minX < maxX && minY < maxY && Number.isFinite(minX + maxX + minY + maxY)
    ? [
        [minX, maxX],
        [minY, maxY],
      ]
    : null;
}

const setZoom = (ranges) =>
  setParameters({
    zoom: ranges
      ?.flat()
      .map((value) => value.toFixed(5))
      .join("_"),
  });
const isInRanges = (point, ranges) => ranges.every(([min, max], axis) => min <= point[axis] && point[axis] <= max);

function filterByZoom(records) {
  const zoom = getZoom();
  return zoom ? records.filter((rule) => isInRanges(getPoint(rule), zoom)) : records;
}

const getFullRanges = () =>
  [0.08, 0.03].map((padding, axis) => {
    const values = data.density.map((bin) => bin[axis]);
    return [Math.min(...values) - padding, Math.max(...values) + padding];
  });

// Multiples of 1, 2 or 5 times a power of ten.
function getLinearTicks([min, max], count) {
  const magnitude = 10 ** Math.floor(Math.log10((max - min) / count));
  const step = magnitude * [1, 2, 5, 10].find((factor) => (max - min) / (factor * magnitude) <= count);
  const first = Math.ceil(min / step);
  return Array.from({ length: Math.floor(max / step) - first + 1 }, (_, index) => (first + index) * step);
}

function getLogarithmicTicks([min, max], count) {
  if (max - min < 0.8) return getLinearTicks([10 ** min, 10 ** max], count).map(Math.log10);
  const factors = 3 * (max - min) <= count + 1 ? [1, 2, 5] : [1];
  const ticks = Array.from({ length: 13 }, (_, index) => factors.map((factor) => Math.log10(factor) - index));
  return ticks.flat().filter((tick) => min <= tick && tick <= max);
}

function createScale([min, max], start, end) {
  const factor = (end - start) / (max - min);
  return { toPixel: (value) => start + (value - min) * factor, toValue: (pixel) => min + (pixel - start) / factor };
}

function createAxes(ranges, [x, y], width, height) {
  const { top, right, bottom, left } = PLOT_MARGIN;
  const createText = (attributes, text) => createSvgElement("text", { "text-anchor": "middle", ...attributes }, text);
  return [
    getLogarithmicTicks(ranges[0], Math.floor(width / 80)).map((tick) => [
      createSvgElement("path", { d: `M${x.toPixel(tick)} ${top}V${height - bottom}` }),
      createText({ x: x.toPixel(tick), y: height - bottom + 16 }, formatPrecisePercent(10 ** tick)),
    ]),
    getLinearTicks(ranges[1], 6).map((tick) => [
      createSvgElement("path", { d: `M${left} ${y.toPixel(tick)}H${width - right}` }),
      createText({ x: left - 6, y: y.toPixel(tick) + 4, "text-anchor": "end" }, formatPrecisePercent(tick)),
    ]),
    createText({ x: (left + width) / 2, y: height - 6 }, "Support: share of all baskets"),
  ];
}

// Only a mouse zooms by dragging, so that a touch scrolls the page.
function enableDragZoom(svg, [x, y]) {
  const rectangle = svg.appendChild(createSvgElement("rect", { class: "selection" }));
  const getPosition = ({ clientX, clientY }) =>
    new DOMPoint(clientX, clientY).matrixTransform(svg.getScreenCTM().inverse());
  svg.onmousedown = (downEvent) => {
    downEvent.preventDefault();
    const start = getPosition(downEvent);
    const getBounds = (event) =>
      ["x", "y"].map((axis) => [start[axis], getPosition(event)[axis]].sort((a, b) => a - b));
    svg.onmousemove = (event) => {
      const [[left, right], [top, bottom]] = getBounds(event);
      populateElement(rectangle, { x: left, y: top, width: right - left, height: bottom - top }, []);
    };
    const finishDrag = (event) => {
      const [horizontal, vertical] = getBounds(event);
      svg.onmousemove = null;
      rectangle.setAttribute("width", 0);
      if ([horizontal, vertical].some(([min, max]) => max - min < 8)) return;
      setZoom([horizontal.map(x.toValue), vertical.reverse().map(y.toValue)]);
    };
    addEventListener("mouseup", finishDrag, { once: true });
  };
}

// Halve each range, around the median of the `plotted` rules.
function zoomIn(ranges, plotted) {
  setZoom(
    ranges.map(([min, max], axis) => {
      const values = plotted.map((rule) => getPoint(rule)[axis]).sort((a, b) => a - b);
      const start = clamp(values[values.length >> 1] - (max - min) / 4, min, (min + max) / 2);
      return [start, start + (max - min) / 2];
    }),
  );
}

function renderScatter(records) {
  const ranges = getZoom() ?? getFullRanges();
  const [width, height] = [getElement("scatter").clientWidth, 280];
  const { top, right, bottom, left } = PLOT_MARGIN;
  const scales = [createScale(ranges[0], left, width - right), createScale(ranges[1], height - bottom, top)];
  const createCircle = (point, attributes, ...children) =>
    createSvgElement(
      "circle",
      { cx: scales[0].toPixel(point[0]), cy: scales[1].toPixel(point[1]), ...attributes },
      children,
    );
  const maxCount = Math.max(...data.density.map(([, , count]) => count));
  const createBin = ([x, y, count]) => {
    const [[left, right], [bottom, top]] = [x, y].map((center, axis) =>
      [-0.5, 0.5].map((side) => scales[axis].toPixel(clamp(center + side * data.binSizes[axis], ...ranges[axis]))),
    );
    const opacity = 0.2 + (0.8 * Math.log1p(count)) / Math.log1p(maxCount);
    return createSvgElement("rect", {
      class: "bin",
      x: left,
      y: top,
      width: right - left,
      height: bottom - top,
      opacity,
    });
  };
  const createDot = (rule) => {
    const shade = LIFT_THRESHOLDS.filter((threshold) => getLift(rule) >= threshold).length;
    const attributes = { class: `dot shade-${shade}`, r: 4, onclick: () => navigate(buildDialogUrl(rule)) };
    const title = `${joinLabels(rule.antecedent)} → ${joinLabels(rule.consequent)}`;
    return createCircle(getPoint(rule), attributes, createSvgElement("title", {}, title));
  };
  const plotted = records.slice(0, MAX_DOTS);
  const svg = createSvgElement(
    "svg",
    {
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": "Support against confidence of the rules listed below",
    },
    data.density.map(createBin),
    createAxes(ranges, scales, width, height),
    plotted.toReversed().map(createDot),
  );
  enableDragZoom(svg, scales);
  setChildren("scatter", svg);
  // `aria-disabled` keeps the focus on a button, which `disabled` would lose.
  populateElement(
    getElement("zoom-in"),
    { "aria-disabled": String(!plotted.length), onclick: () => plotted.length && zoomIn(ranges, plotted) },
    [],
  );
  populateElement(getElement("zoom-reset"), { "aria-disabled": String(!getZoom()), onclick: () => setZoom(null) }, []);
}
