// Clustering complements into the groups of the map.
const MAX_LINKS = 160;
const MAX_GROUP_SIZE = 8;
const RESOLUTION = 2; // above 1, modularity prefers smaller and tighter groups

// Return a link for each two nodes of `level` that have complements under them, in descending order of weight.
function buildLinks(level) {
  const projections = filterBySegment(pairs)
    .filter(isComplement)
    .map((pair) => ({ pair, ends: pair.members.map((node) => getNodeAtLevel(node, level)) }))
    .filter(({ ends: [a, b] }) => a && b && a !== b);
  const groups = Map.groupBy(projections, ({ ends }) => getNodeSetKey(ends));
  const links = [...groups.values()].map((group) => {
    const [{ pair, ends }] = sortDescending(group, (projection) => projection.pair.evidence);
    return { pair, ends, weight: Math.sqrt(pair.evidence) };
  });
  return sortDescending(links, (link) => link.weight).slice(0, MAX_LINKS);
}

// Greedy modularity maximization (Clauset, Newman and Moore, 2004), with at most MAX_GROUP_SIZE nodes in a group.
function clusterLinks(links) {
  const totalWeight = sumBy(links, (link) => link.weight);
  const groupsByNode = new Map();
  for (const { ends, weight } of links) {
    for (const node of ends) {
      if (!groupsByNode.has(node)) groupsByNode.set(node, { index: node.index, members: [node], degree: 0 });
      groupsByNode.get(node).degree += weight;
    }
  }
  const getGroups = (link) => link.ends.map((node) => groupsByNode.get(node));
  for (;;) {
    const linksByGroupPair = Map.groupBy(links, (link) => getNodeSetKey(getGroups(link)));
    const merges = [...linksByGroupPair.values()]
      .map((between) => {
        const [left, right] = getGroups(between[0]);
        const expectedWeight = (RESOLUTION * left.degree * right.degree) / (2 * totalWeight);
        return { left, right, gain: sumBy(between, (link) => link.weight) - expectedWeight };
      })
      .filter(
        ({ left, right, gain }) =>
          left !== right && gain > 0 && left.members.length + right.members.length <= MAX_GROUP_SIZE,
      );
    if (!merges.length) break;
    const [{ left, right }] = sortDescending(merges, (merge) => merge.gain);
    left.members.push(...right.members);
    left.degree += right.degree;
    for (const node of right.members) groupsByNode.set(node, left);
  }
  const groups = [...new Set(groupsByNode.values())]
    .filter(({ members }) => members.length > 1)
    .map(({ members }) => {
      const innerLinks = links.filter((link) => link.ends.every((node) => members.includes(node)));
      return { members, links: innerLinks, weight: sumBy(innerLinks, (link) => link.weight) };
    });
  return sortDescending(groups, (group) => group.weight);
}

// Order the members around a ring, swapping two of them for as long as that shortens the links.
function orderMembers({ members, links }) {
  const getCost = (order) =>
    sumBy(links, ({ ends: [a, b], weight }) => {
      const distance = Math.abs(order.indexOf(a) - order.indexOf(b));
      return weight * Math.min(distance, order.length - distance);
    });
  for (let order = members; ;) {
    const swaps = order.flatMap((a, i) => order.map((b, j) => order.with(i, b).with(j, a)));
    const better = swaps.find((swap) => getCost(swap) < getCost(order) - 1e-9);
    if (!better) return order;
    order = better;
  }
}
