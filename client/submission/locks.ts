import { generateId } from '../ids.ts';

/** Coordinates the clients that share a resume store. */
export interface Locks {
  /** Runs `operation` while holding the mutex `name`. */
  runExclusive<Result>(name: string, operation: () => Promise<Result>): Promise<Result>;
  /** Returns an id for which `isRunning` is true until `signal` aborts or the process ends. */
  registerAttempt(signal: AbortSignal): Promise<string>;
  isRunning(attemptId: string): Promise<boolean>;
}

/** In-memory locks, which coordinate only the clients that share the returned object. */
export function createLocalLocks(attemptIdPrefix = ''): Locks {
  const lastOperations = new Map<string, Promise<unknown>>();
  const attemptIds = new Set<string>();
  return {
    runExclusive(name, operation) {
      const result: ReturnType<typeof operation> = Promise.allSettled([lastOperations.get(name)])
        .then(operation)
        .finally(() => lastOperations.get(name) === result && lastOperations.delete(name));
      lastOperations.set(name, result);
      return result;
    },
    async registerAttempt(signal) {
      signal.throwIfAborted();
      const attemptId = attemptIdPrefix + generateId();
      attemptIds.add(attemptId);
      signal.addEventListener('abort', () => attemptIds.delete(attemptId));
      return attemptId;
    },
    isRunning: async (attemptId) => attemptIds.has(attemptId),
  };
}
