/** Binary search for the length of the prefix of `sorted` that satisfies `predicate`. */
export function countWhile<Item>(sorted: readonly Item[], predicate: (item: Item) => boolean) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (predicate(sorted[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}
