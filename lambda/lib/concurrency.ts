import pLimit from 'p-limit';

const DEFAULT_CONCURRENCY = 25;

/** Like `Promise.all`, but waits for the rest before it throws: Lambda freezes whatever a handler leaves running. */
export async function awaitAllSettled<Result>(tasks: Promise<Result>[]): Promise<Result[]> {
  await Promise.allSettled(tasks);
  return Promise.all(tasks);
}

export function mapConcurrently<Item, Result>(
  items: readonly Item[],
  task: (item: Item) => Promise<Result>,
  concurrency: number = DEFAULT_CONCURRENCY,
): Promise<Result[]> {
  const limit = pLimit(concurrency);
  return awaitAllSettled(items.map((item) => limit(task, item)));
}

/** Like `mapConcurrently`, but starts no further item once one has failed. */
export async function forEachUntilError<Item>(
  items: readonly Item[],
  task: (item: Item) => Promise<void>,
  concurrency: number,
): Promise<void> {
  let hasFailed = false;
  async function runUnlessFailed(item: Item): Promise<void> {
    if (hasFailed) return;
    await task(item).catch((error: unknown) => {
      hasFailed = true;
      throw error;
    });
  }
  await mapConcurrently(items, runUnlessFailed, concurrency);
}
