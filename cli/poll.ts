import { getBackoffMs, sleep } from '../client/retry.ts';

interface PollOptions {
  /** In epoch milliseconds. Read after every poll, so that the caller can extend it. */
  getDeadline(): number;
  signal?: AbortSignal;
}

/** Calls `getValue` with backoff until `isDone` or the deadline, and resolves to its last result in either case. */
export async function pollUntil<Value>(
  getValue: () => Promise<Value>,
  isDone: (value: Value) => boolean,
  { getDeadline, signal }: PollOptions,
): Promise<Value> {
  for (let pollCount = 0; ; pollCount++) {
    const value = await getValue();
    const remainingMs = getDeadline() - Date.now();
    if (isDone(value) || remainingMs <= 0) return value;
    await sleep(Math.min(getBackoffMs(pollCount / 2), remainingMs), signal);
  }
}
