import { randomUUID } from 'node:crypto';
import { routes } from '../../contract/routes.ts';

export interface RawRequest {
  method: string;
  /** Includes the query string. */
  path: string;
  headers: Record<string, string>;
  body?: string;
}

export type Transport = (request: RawRequest) => Promise<{ status: number; headers: object; text: string }>;

export function createHttpTransport(url: string): Transport {
  return async ({ path, ...init }) => {
    const response = await fetch(url.replace(/\/$/, '') + path, init);
    return { status: response.status, headers: Object.fromEntries(response.headers), text: await response.text() };
  };
}

/**
 * Creates an API client without retries, so that a test observes every response. As in the SDK, the arguments are the
 * path parameters followed by the body or query. `try` returns `{status, headers, body}`; `call` returns the body and
 * throws on an error status.
 */
export function createCaller(transport: Transport, key?: string) {
  async function raw(request: Partial<RawRequest> & { path: string }) {
    const headers = { ...(key && { authorization: `Bearer ${key}` }), ...request.headers };
    const response = await transport({ method: 'GET', ...request, headers });
    return { ...response, body: response.text ? JSON.parse(response.text) : undefined };
  }

  function sendRequest(name: keyof typeof routes, ...args) {
    const { method, path: template, idempotencyKey: takesKey } = routes[name];
    const path = template.replace(/{\w+}/g, () => encodeURIComponent(args.shift()));
    const { idempotencyKey = takesKey === 'required' ? randomUUID() : undefined, ...input } = args[0] ?? {};
    const headers = idempotencyKey ? { 'idempotency-key': idempotencyKey } : {};
    if (method !== 'GET') return raw({ method, path, headers, body: args[0] && JSON.stringify(input) });
    const query = new URLSearchParams(Object.entries(input).filter(([, value]) => value !== undefined));
    return raw({ method, path: `${path}?${query}`, headers });
  }

  async function call(name: keyof typeof routes, ...args) {
    const { status, body, text } = await sendRequest(name, ...args);
    if (status >= 300)
      throw Object.assign(new Error(`${name} returned HTTP ${status}: ${text}`), { status, problem: body });
    return body;
  }

  return { key, raw, try: sendRequest, call };
}

export type Caller = ReturnType<typeof createCaller>;

/** Creates an account and returns a caller that is authenticated with its key. */
export async function createCustomer(transport: Transport, admin: Caller, { credits = 10, ...account } = {}) {
  const id = `account-${randomUUID()}`;
  await admin.call('putAccount', id, account);
  if (credits > 0) await admin.call('addCredits', id, { amount: credits });
  const customer = createCaller(transport, (await admin.call('createKey', { role: 'account', accountId: id })).key);
  return { ...customer, id, balance: async () => (await customer.call('getAccount', id)).balance };
}

export async function listAllItems(caller: Caller, name: keyof typeof routes, ids: string[] = [], query = {}) {
  const items = [];
  let cursor: string | undefined;
  do {
    const page = await caller.call(name, ...ids, { ...query, cursor });
    items.push(...page.items);
    cursor = page.cursor;
  } while (cursor);
  return items;
}

/** Maps each distinct value to its number of occurrences. */
export function countValues(values: unknown[]) {
  const counts = {};
  for (const value of values) counts[value] = (counts[value] ?? 0) + 1;
  return counts;
}

export const runConcurrently = (count: number, run: (index: number) => unknown) =>
  Promise.all(Array.from({ length: count }, (_, index) => run(index)));

export const getConfirmOutcome = ({ status, body }) => (status === 200 ? body.status : body.code);
