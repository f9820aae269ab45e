import type { Kind, Settings } from '../../contract/settings.ts';
import { createInvalidError } from '../lib/errors.ts';

/** An own key only, so that a name such as `constructor` finds nothing. */
export function getOwnValue<Value>(record: Readonly<Record<string, Value>>, name: string): Value | undefined {
  return Object.hasOwn(record, name) ? record[name] : undefined;
}

export const findKind = (settings: Settings, name: string): Kind | undefined => getOwnValue(settings.kinds, name);

export function requireKind(settings: Settings, name: string): Kind {
  const kind = findKind(settings, name);
  if (!kind) throw createInvalidError('kind', `"${name}" is not one of ${Object.keys(settings.kinds).join(', ')}`);
  return kind;
}
