import type { Page } from '../contract/types/api.ts';

/** Yields whole pages, each with the cursor that fetched it. For single items, use the SDK's `paginate`. */
export async function* iteratePages<Item>(
  fetchPage: (cursor?: string) => Promise<Page<Item>>,
): AsyncGenerator<{ items: Item[]; pageCursor?: string }> {
  let pageCursor: string | undefined;
  do {
    const { items, cursor } = await fetchPage(pageCursor);
    yield { items, pageCursor };
    pageCursor = cursor;
  } while (pageCursor);
}
