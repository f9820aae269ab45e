import type { ZodMiniType } from 'zod/mini';
import { limits } from '../../contract/limits.ts';
import { listIssues } from '../../contract/schemas/common.ts';
import { bodySchemas, querySchemas } from '../../contract/schemas/requests.ts';
import type { RouteName } from '../../contract/types/api.ts';
import { ApiError, createTooLargeError } from '../lib/errors.ts';
import type { InputValidator } from './handler.ts';
import { MAX_FIELD_CHARS } from './json-body.ts';

type Schemas = Partial<Record<RouteName, ZodMiniType>>;

const MAX_REPORTED_ISSUES = 5;

function assertListLengths(value: unknown): void {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return;
  for (const [field, list] of Object.entries(value)) {
    if (Array.isArray(list) && list.length > limits.filesPerOrder) {
      throw createTooLargeError(field.slice(0, MAX_FIELD_CHARS), `must hold at most ${limits.filesPerOrder} items`);
    }
  }
}

/** Their values are the caller's own JSON. */
const OPAQUE_FIELDS = new Set(['metadata', 'result']);

/** Clients in other languages send `null` for a field that is not set. */
function omitNullFields(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(omitNullFields);
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(value)
      .filter(([name, field]) => field !== null || name === 'result')
      .map(([name, field]) => [name, OPAQUE_FIELDS.has(name) ? field : omitNullFields(field)]),
  );
}

function validate(schema: ZodMiniType, value: unknown): unknown {
  assertListLengths(value);
  const parsed = schema.safeParse(omitNullFields(value));
  if (parsed.success) return parsed.data;
  const issues = listIssues(parsed.error)
    .slice(0, MAX_REPORTED_ISSUES)
    .map(({ field, message }) => ({ field: field.slice(0, MAX_FIELD_CHARS) || 'body', message }));
  const detail = issues.map(({ field, message }) => `${field}: ${message}`).join('; ');
  throw new ApiError('invalid_input', detail, { field: issues[0]?.field });
}

export const schemaValidator: InputValidator = {
  validateQuery(name, query) {
    const schema = (querySchemas as Schemas)[name];
    // A paging loop starts with an empty `?cursor=`.
    return schema && validate(schema, Object.fromEntries(Object.entries(query).filter(([, value]) => value)));
  },
  validateBody(name, readJson) {
    const schema = (bodySchemas as Schemas)[name];
    return schema && validate(schema, readJson());
  },
};
