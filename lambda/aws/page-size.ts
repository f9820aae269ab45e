import { MiB } from '../../contract/limits.ts';
import type { Page } from '../../contract/types/api.ts';

/** A Lambda response is limited to 6 MiB. */
export const MAX_PAGE_BYTES: number = 5 * MiB;

/** The size of `value` in a Lambda response, where the JSON body is escaped a second time. */
export const getResponseBytes = (value: unknown): number => Buffer.byteLength(JSON.stringify(JSON.stringify(value)));

/** Truncates `page` where its items exceed `maxSize`. The first item is always kept, so that pagination advances. */
export function truncatePage<Item>(
  page: Page<Item>,
  maxSize: number,
  getSize: (item: Item) => number,
  getCursorAfter: (item: Item) => string,
): Page<Item> {
  let totalSize = 0;
  const items = page.items.filter((item, index) => {
    totalSize += getSize(item);
    return index === 0 || totalSize <= maxSize;
  });
  const last = items.at(-1);
  return last && items.length < page.items.length ? { items, cursor: getCursorAfter(last) } : page;
}
