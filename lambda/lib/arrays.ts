export function splitIntoChunks<Item>(items: readonly Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}

export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

export const isDefined = <Value>(value: Value | undefined): value is Value => value !== undefined;
