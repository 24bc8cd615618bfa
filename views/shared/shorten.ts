// Cuts a set of labels to a width, keeping the parts in which they differ.

/** A node of the tree of the labels' common beginnings. The empty key marks a label's end. */
type Tree = Map<string, Tree>;

/** Up to this many characters on each side of a difference count as its word. */
const WORD_REACH = 8;
/** This many characters of a label's start are kept as soon as its differences are. */
const OPENING = 3;

const segmenter = new Intl.Segmenter();
let ruler: CanvasRenderingContext2D | null | undefined;

/** Gives the width of a text in pixels. `font` is written as in CSS. */
export function widthOf(text: string, font: string): number {
  ruler ??= document.createElement("canvas").getContext("2d");
  if (ruler) ruler.font = font;
  return ruler?.measureText(text).width ?? text.length * 7;
}

/**
 * Maps each label to a text that `fits`, with an ellipsis for each part that is left out. Different
 * labels never get the same text: where too little fits to tell them apart, they are numbered.
 */
export function shortened(
  labels: Iterable<string>,
  fits: (text: string) => boolean,
): Map<string, string> {
  const distinct = [...new Set(labels)];
  const texts = new Map(distinct.filter(fits).map((label) => [label, label]));
  if (texts.size === distinct.length) return texts;
  const spelled = new Map(distinct.map((label) => [label, charactersOf(label)]));
  const tree = treeOf(spelled.values());
  const taken = new Set(texts.values());
  const repeats = new Map<string, number>();
  for (const [label, characters] of spelled) {
    if (texts.has(label)) continue;
    const order = byImportance(characters, forksOf(characters, tree));
    const plain = longestCut(characters, order, fits);
    let text = plain;
    while (taken.has(text)) {
      repeats.set(plain, (repeats.get(plain) ?? 1) + 1);
      const number = ` #${repeats.get(plain)}`;
      text = longestCut(characters, order, (cut) => fits(cut + number)) + number;
    }
    taken.add(text);
    texts.set(label, text);
  }
  return texts;
}

function charactersOf(label: string): string[] {
  return Array.from(segmenter.segment(label), ({ segment }) => segment);
}

function treeOf(labels: Iterable<string[]>): Tree {
  const root: Tree = new Map();
  for (const characters of labels) {
    let node = root;
    for (const character of [...characters, ""]) {
      const next = node.get(character) ?? new Map();
      node.set(character, next);
      node = next;
    }
  }
  return root;
}

/** Gives the places at which some other label first differs from this one, in ascending order. */
function forksOf(characters: string[], tree: Tree): number[] {
  let node: Tree | undefined = tree;
  return [...characters, ""].flatMap((character, place) => {
    const isFork = (node?.size ?? 0) > 1;
    node = node?.get(character);
    return isFork ? [Math.min(place, characters.length - 1)] : [];
  });
}

/** Orders the places of a label's characters, with those that are most worth keeping first. */
function byImportance(characters: string[], forks: number[]): number[] {
  const wordFrom = (fork: number, step: number): number[] => {
    const places = Array.from({ length: WORD_REACH }, (_, n) => fork + (n + 1) * step);
    const end = places.findIndex((place) => !/[\p{L}\p{N}]/u.test(characters[place] ?? ""));
    return end < 0 ? places : places.slice(0, end);
  };
  const all = [...characters.keys()];
  // The last fork tells a label from those that are most like it.
  const lastFirst = forks.toReversed();
  const order = [
    ...lastFirst,
    ...lastFirst.flatMap((fork) => [...wordFrom(fork, -1), ...wordFrom(fork, 1)]),
    ...all.slice(0, OPENING),
    ...all.slice(forks[0] ?? 0),
    ...all,
  ];
  return [...new Set(order)];
}

/** Keeps as many of the places in `order` as fit. */
function longestCut(
  characters: string[],
  order: number[],
  fits: (text: string) => boolean,
): string {
  let [fitting, tooMany] = [0, order.length + 1];
  while (tooMany - fitting > 1) {
    const count = Math.floor((fitting + tooMany) / 2);
    if (fits(withOnly(characters, order.slice(0, count)))) fitting = count;
    else tooMany = count;
  }
  return withOnly(characters, order.slice(0, fitting));
}

function withOnly(characters: string[], places: number[]): string {
  const kept = new Set(places);
  const parts = characters.map((character, place) => {
    if (kept.has(place)) return character;
    if (place > 0 && !kept.has(place - 1)) return "";
    // An ellipsis for one character would save no room.
    return kept.has(place + 1) ? character : "…";
  });
  return parts.join("");
}
