import type { Clock } from './clock.ts';

/** Caches the result of `load` for `ttlMs`. A rejection is not cached. */
export function memoizeAsync<Value>(clock: Clock, load: () => Promise<Value>, ttlMs = Infinity): () => Promise<Value> {
  let entry: { value: Promise<Value>; expiresAt: number } | undefined;
  return () => {
    if (!entry || clock.now() >= entry.expiresAt) {
      entry = { value: load(), expiresAt: clock.now() + ttlMs };
      entry.value.catch(() => {
        entry = undefined;
      });
    }
    return entry.value;
  };
}

export function memoize<Value>(compute: () => Value): () => Value {
  let result: { value: Value } | undefined;
  return () => {
    result ??= { value: compute() };
    return result.value;
  };
}
