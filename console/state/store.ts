import { useLayoutEffect, useState } from 'preact/hooks';

/** An observable value whose lifetime is independent of any component. */
export class Store<Value> {
  readonly #listeners = new Set<() => void>();
  #value: Value;

  constructor(value: Value) {
    this.#value = value;
  }

  get value(): Value {
    return this.#value;
  }

  set value(value: Value) {
    this.#value = value;
    for (const listener of this.#listeners) listener();
  }

  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}

export function useStore<Value>(store: Store<Value>): Value {
  const [, setSnapshot] = useState(store.value);
  useLayoutEffect(() => {
    const updateSnapshot = (): void => setSnapshot(store.value);
    updateSnapshot();
    return store.subscribe(updateSnapshot);
  }, [store]);
  return store.value;
}
