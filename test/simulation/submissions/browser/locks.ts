/** The exclusive mode of the Web Locks API, shared by a browser's tabs. */
export class LockManager {
  /** By lock name. The first request of a queue holds the lock. */
  readonly #queues = new Map<string, { tab: object; grant: () => void }[]>();

  async request(tab, name: string, callback: () => unknown) {
    const queue = this.#queues.getOrInsert(name, []);
    const { promise, resolve } = Promise.withResolvers();
    const request = { tab, grant: resolve };
    if (queue.push(request) === 1) resolve();
    try {
      await promise;
      return await callback();
    } finally {
      this.#removeRequests(queue, (other) => other === request);
    }
  }

  async query() {
    return { held: [...this.#queues].filter(([, queue]) => queue.length > 0).map(([name]) => ({ name })) };
  }

  releaseAll(tab) {
    for (const queue of this.#queues.values()) this.#removeRequests(queue, (request) => request.tab === tab);
  }

  #removeRequests(queue, predicate) {
    queue.splice(0, queue.length, ...queue.filter((request) => !predicate(request)));
    queue[0]?.grant();
  }
}
