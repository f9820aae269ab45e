import { createLocalLocks, type Locks } from '../submission/locks.ts';

const PREFIX = 'tollgate:';

const pageLocks = createLocalLocks();
const ownAttemptIds = new Set<string>();

/** Web Locks are absent on plain HTTP and rejected where storage is blocked. No store is shared between tabs there. */
async function getLockManager(): Promise<LockManager | undefined> {
  try {
    await navigator.locks.query();
    return navigator.locks;
  } catch {
    return undefined;
  }
}

/** Spans the tabs of one origin. The browser releases a tab's locks when it is reloaded or closed. */
export const browserLocks: Locks = {
  runExclusive: (name, operation) =>
    pageLocks.runExclusive(name, async () => {
      const manager = await getLockManager();
      return manager ? manager.request(PREFIX + name, operation) : operation();
    }),
  async registerAttempt(signal) {
    const attemptId = await pageLocks.registerAttempt(signal);
    const manager = await getLockManager();
    if (!manager) return attemptId;
    ownAttemptIds.add(attemptId);
    return new Promise((resolve, reject) => {
      const holdUntilAbort = async (): Promise<void> => {
        resolve(attemptId);
        if (!signal.aborted) await new Promise((release) => signal.addEventListener('abort', release));
      };
      manager.request(PREFIX + attemptId, holdUntilAbort).then(() => ownAttemptIds.delete(attemptId), reject);
    });
  },
  async isRunning(attemptId) {
    // A Web Lock is released asynchronously, so this page's own attempts are looked up locally.
    const manager = !ownAttemptIds.has(attemptId) && (await getLockManager());
    if (!manager) return pageLocks.isRunning(attemptId);
    return (await manager.query()).held?.some(({ name }) => name === PREFIX + attemptId) ?? false;
  },
};
