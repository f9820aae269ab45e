import { limits } from '../../contract/limits.ts';
import { type Route, routes } from '../../contract/routes.ts';
import type { RouteName } from '../../contract/types/api.ts';
import { parseCredential } from '../access/authenticate.ts';
import { Idempotency, type IdempotentRequest } from '../idempotency/idempotency.ts';
import { digestValues } from '../lib/digest.ts';
import { createInvalidError } from '../lib/errors.ts';
import { type Command, getCredentialScope, type RequestContext } from './handler.ts';
import type { HttpRequest } from './messages.ts';

interface Invocation {
  name: RouteName;
  command: Command<RouteName, unknown>;
  context: RequestContext<RouteName>;
  request: HttpRequest;
  readJson(): unknown;
}

function readIdempotencyKey(route: Route, request: HttpRequest): string | undefined {
  const key = request.headers['idempotency-key']?.trim() || undefined;
  if (!key && route.idempotencyKey === 'required')
    throw createInvalidError('Idempotency-Key', 'this header is required');
  if (key && key.length > limits.idempotencyKeyChars) {
    throw createInvalidError('Idempotency-Key', `must be at most ${limits.idempotencyKeyChars} characters`);
  }
  return key;
}

/** A retry may serialise the same body with its keys in another order. */
function sortKeys(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(sortKeys);
  const entries = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(entries.map(([key, item]) => [key, sortKeys(item)]));
}

/** An invalid body is refused later, unless its key has been used. */
function readJsonOrText({ request, readJson }: Invocation): unknown {
  try {
    return readJson();
  } catch {
    return request.body.toString();
  }
}

function describeRequest(invocation: Invocation): IdempotentRequest | undefined {
  const { name, command, request } = invocation;
  const { services, caller, params } = invocation.context;
  const route: Route = routes[name];
  const sentKey = readIdempotencyKey(route, request);
  if (!sentKey && route.idempotencyKey === 'optional') return undefined;
  // Without a key, a write that the SDK retries inside this invocation could still be applied twice.
  const key = sentKey ?? services.clock.nonce();
  const json = readJsonOrText(invocation);
  const getScope = command.returnsSecret ? getCredentialScope : command.getScope;
  // A JWT may be refreshed between two attempts, so it cannot be part of the secret.
  const credential = caller.keyId && parseCredential(request.headers.authorization);
  return {
    key,
    isGenerated: !sentKey,
    scope: [name, params, getScope ? getScope(caller, json) : caller.accountId],
    requestDigest: digestValues(sortKeys(json)),
    secret: command.returnsSecret ? `${credential ?? ''}\n${key}` : undefined,
  };
}

/** Runs the handler of a route that changes something, at most once for each `Idempotency-Key`. */
export function runCommand(invocation: Invocation): Promise<unknown> {
  const { command, context } = invocation;
  const { replay, handleMismatch, isPoll, overlapsLookup } = command;
  const idempotency = new Idempotency(context.services, describeRequest(invocation));
  return idempotency.run<unknown, unknown>({
    execute: async () => command.execute({ ...context, idempotency }),
    replay: replay && ((outcome) => replay(context, outcome)),
    handleMismatch: handleMismatch && ((outcome) => handleMismatch(context, outcome)),
    isPoll,
    overlapsLookup,
  });
}
