import { hash, KeyObject, verify } from 'node:crypto';

function overrideMethods(stack: DisposableStack, target: object, methods: object) {
  for (const name of Object.keys(methods))
    stack.adopt(target[name], (original) => Object.assign(target, { [name]: original }));
  Object.assign(target, methods);
}

/**
 * Until disposed, Web Crypto is seeded and runs on the main thread, because the thread pool completes work in an order
 * that the seed does not determine. `fetch` reaches only `endpoints`, a map from URL to handler.
 */
export function installWebGlobals(sim, endpoints: Map<string, (init: RequestInit) => Response | Promise<Response>>) {
  const stack = new DisposableStack();
  overrideMethods(stack, globalThis, { fetch: async (url, init) => endpoints.get(String(url))(init) });
  overrideMethods(stack, crypto, {
    getRandomValues(array: Uint8Array) {
      array.set(sim.random.nextBytes(array.length));
      return array;
    },
  });
  overrideMethods(stack, crypto.subtle, {
    digest: async (algorithm: string, data) => Uint8Array.from(hash(algorithm, data, 'buffer')).buffer,
    verify: async (_algorithm, key, signature, data) => verify(null, data, KeyObject.from(key), signature),
  });
  return stack;
}
