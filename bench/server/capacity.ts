import { indexes } from '../../contract/table.ts';
import { sum } from '../../lambda/lib/arrays.ts';

export type Item = Record<string, unknown>;

/** By the rules of DynamoDB's guide, "Item sizes and formats". */
function getValueBytes(value: unknown): number {
  if (typeof value === 'string') return Buffer.byteLength(value);
  if (typeof value === 'number') return 1 + Math.ceil(`${value}`.replace(/\D/g, '').replace(/^0+|0+$/g, '').length / 2);
  if (typeof value !== 'object' || value === null) return 1;
  const contents = Array.isArray(value) ? sum(value.map(getValueBytes)) : getItemBytes(value as Item);
  return 3 + Object.keys(value).length + contents;
}

function getItemBytes(item: Item = {}): number {
  return sum(Object.entries(item).map(([name, value]) => Buffer.byteLength(name) + getValueBytes(value)));
}

/** Read units of one Query or GetItem. An empty result also costs a unit. */
export function readUnits(items: Item[], isConsistent: boolean): number {
  return Math.max(1, Math.ceil(sum(items.map(getItemBytes)) / 4096)) * (isConsistent ? 1 : 0.5);
}

/** Index entries are all under 1 KB. One that moves is a delete and a put. */
function countIndexUnits(before: Item = {}, after: Item = {}): number {
  const differ = (names: readonly string[]): boolean => names.some((name) => before[name] !== after[name]);
  const units = Object.values(indexes).map(({ partitionKey, sortKey, include }) => {
    const entries = [before, after].filter((item) => partitionKey in item && sortKey in item).length;
    return differ([partitionKey, sortKey]) ? entries : Number(entries > 0 && differ(include));
  });
  return sum(units);
}

/** A rejected write is also billed. A transaction doubles the item's units, but not those of its index entries. */
export function writeUnits(before: Item | undefined, after: Item | undefined, inTransaction: boolean): number {
  const units = Math.max(1, Math.ceil(Math.max(getItemBytes(before), getItemBytes(after)) / 1024));
  return units * (inTransaction ? 2 : 1) + countIndexUnits(before, after);
}
