/** A FIFO semaphore. It replaces `p-limit`, which would take the browser bundle over its 15 kB limit. */
export class Semaphore {
  /** A change takes effect when an operation starts or ends. */
  permitCount: number;
  #activeCount = 0;
  readonly #waiters: (() => void)[] = [];

  constructor(permitCount: number) {
    this.permitCount = permitCount;
  }

  async withPermit<Result>(operation: () => Result | Promise<Result>): Promise<Result> {
    await new Promise<void>((resolve) => {
      this.#waiters.push(resolve);
      this.#grantPermits();
    });
    try {
      return await operation();
    } finally {
      this.#activeCount--;
      this.#grantPermits();
    }
  }

  #grantPermits(): void {
    while (this.#activeCount < this.permitCount && this.#waiters.length > 0) {
      this.#activeCount++;
      this.#waiters.shift()?.();
    }
  }
}

export function mapConcurrently<Item, Result>(
  concurrency: number,
  items: Item[],
  mapItem: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const semaphore = new Semaphore(concurrency);
  return Promise.all(items.map((item) => semaphore.withPermit(() => mapItem(item))));
}
