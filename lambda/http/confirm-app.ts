import type { BodyOf } from '../../contract/types/api.ts';
import { createInvalidError } from '../lib/errors.ts';
import { confirmOrder, replayConfirmation } from '../orders/confirm.ts';
import type { Services } from '../services.ts';
import { MAX_FIELD_CHARS } from './json-body.ts';
import type { HttpApp } from './messages.ts';
import { createApp } from './router.ts';

/** Written by hand, so that this function starts without loading the schema library. */
function validateConfirmBody(json: unknown): BodyOf<'confirmOrder'> {
  if (typeof json !== 'object' || Array.isArray(json))
    throw createInvalidError('body', 'must be a JSON object, or empty');
  const { expectedVersion, ...others } = { ...json } as Record<string, unknown>;
  // A misspelt `expectedVersion` must not confirm unchecked.
  const [unknownKey] = Object.keys(others);
  if (unknownKey !== undefined)
    throw createInvalidError(unknownKey.slice(0, MAX_FIELD_CHARS) || 'body', 'is not a known key');
  if (expectedVersion === undefined || expectedVersion === null) return {};
  if (typeof expectedVersion === 'number' && Number.isSafeInteger(expectedVersion) && expectedVersion >= 1) {
    return { expectedVersion };
  }
  throw createInvalidError('expectedVersion', "must be the order's version, a whole number from 1");
}

export function createConfirmApp(services: Services): HttpApp {
  return createApp<'confirmOrder'>(services, {
    handlers: {
      confirmOrder: {
        isPoll: true,
        overlapsLookup: true,
        execute: ({ caller, params, body, idempotency }) =>
          confirmOrder(services, caller, params.id, body, idempotency),
        replay: ({ caller, params }) => replayConfirmation(services, caller, params.id),
      },
    },
    validator: { validateBody: (_name, readJson) => validateConfirmBody(readJson()) },
  });
}
