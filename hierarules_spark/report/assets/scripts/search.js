// Search by words, ignoring case, accents and a plural ending: "ham" matches HAMS, but not SHAMPOO.
const UNSPACED_CHARACTER = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/gu;

function splitWords(text) {
  const folded = text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  return folded.replace(UNSPACED_CHARACTER, " $& ").match(/[\p{L}\p{N}]+|\p{So}/gu) ?? [];
}

const getOwnWords = (node) => (node.words ??= splitWords(`${node.name} ${node.code ?? ""}`));
const getPathWords = (node) => (node.pathWords ??= [node, ...node.ancestors].flatMap(getOwnWords));

const isPluralOf = (plural, word) =>
  plural === `${word}s` ||
  (/(ss|x|z|ch|sh|o)$/.test(word) && plural === `${word}es`) ||
  (word.endsWith("y") && plural === `${word.slice(0, -1)}ies`);
const isSameWord = (word, term) => word === term || isPluralOf(word, term) || isPluralOf(term, word);
const startsWord = (word, term) => word.startsWith(term) || isSameWord(word, term);

// Return the `records` that match every term of `query`, in a member or an ancestor of one.
// A term that is no complete word of any node matches as a prefix, since it may be unfinished.
function searchRecords(records, query) {
  const matchingNodeSets = splitWords(query).map((term) => {
    const findNodes = (isMatch) => nodes.filter((node) => getPathWords(node).some((word) => isMatch(word, term)));
    const exactMatches = findNodes(isSameWord);
    return new Set(exactMatches.length ? exactMatches : findNodes(startsWord));
  });
  return records.filter(({ members }) => matchingNodeSets.every((set) => members.some((node) => set.has(node))));
}

// Return the nodes that match `query`: complete words before prefixes, categories before items, then by count.
function searchNodes(query) {
  const terms = splitWords(query);
  const countMatches = (words, isMatch) => terms.filter((term) => words.some((word) => isMatch(word, term))).length;
  const isMatch = (node) =>
    countMatches(getOwnWords(node), startsWord) && countMatches(getPathWords(node), startsWord) === terms.length;
  const getScore = (node) => {
    const exactCount = countMatches(getOwnWords(node), isSameWord);
    const isCompleteName = exactCount === splitWords(node.name).length;
    return 4 * exactCount + 2 * !node.isItem + isCompleteName + node.count / (data.basketCount + 1);
  };
  const scores = new Map(nodes.filter(isMatch).map((node) => [node, getScore(node)]));
  return sortDescending([...scores.keys()], (node) => scores.get(node));
}

function describeFailedSearch(query) {
  const example = pairs[0]?.members[0] ?? nodes[0];
  const advice = `Try fewer words, the start of a word, a product code or a name such as “${example.name}”.`;
  return `Nothing in this report matches “${query}”. ${advice}`;
}
