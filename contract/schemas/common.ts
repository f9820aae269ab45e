import * as z from 'zod/mini';
import { type $ZodError, toDotPath } from 'zod/v4/core';
import en from 'zod/v4/locales/en.js';

z.config(en());

export function integer(min: number, max: number): z.ZodMiniInt {
  const error = `must be a whole number from ${min} to ${max}`;
  return z.int({ error, abort: true }).check(z.gte(min, error), z.lte(max, error));
}

export function matching(pattern: RegExp, error: string): z.ZodMiniString<string> {
  return z.string().check(z.regex(pattern, error));
}

export const identifier = matching(/^[a-z0-9][\w.-]{0,63}$/i, 'must be 1 to 64 letters, digits, ".", "_" or "-"');

export interface ValidationIssue {
  field: string;
  message: string;
  value?: unknown;
}

/** Names each issue by its path, as in `files[2].name`. */
export function listIssues(error: $ZodError): ValidationIssue[] {
  return error.issues.flatMap((issue): ValidationIssue[] => {
    if (issue.code === 'unrecognized_keys') {
      return issue.keys.map((key) => ({
        field: toDotPath([...issue.path, key]),
        message: 'is not a known key',
      }));
    }
    const message = issue.code === 'invalid_key' ? issue.issues[0]?.message : issue.message;
    return [{ field: toDotPath(issue.path), message: message ?? issue.message, value: issue.input }];
  });
}
