import { limits } from '../../contract/limits.ts';
import { createInvalidError, createTooLargeError } from '../lib/errors.ts';

export const MAX_FIELD_CHARS = 200;
/** Leaves room for the limit on `metadata` and `result`, whose message is more exact. */
const MAX_BODY_DEPTH = 2 * limits.jsonDepth;

/** Strings, numbers and punctuation. The closing quote is optional so that an unterminated string is scanned once. */
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"?|-?\d[\d.eE+-]*|[[\]{},]/g;

/** C's `%.17g` and its like print up to this many digits of a double, not all of which a parser returns. */
const MAX_DOUBLE_DIGITS = 17;

const getSignificantDigits = (literal: string): string =>
  literal.replace(/[eE].*|[-.]/g, '').replace(/^0+|(?<!0)0+$/g, '');

/** Whether an integer would be returned with other digits than it was sent with. A fraction is expected to round. */
function losesPrecision(literal: string): boolean {
  const value = Number(literal);
  if (!(Math.abs(value) > Number.MAX_SAFE_INTEGER)) return false;
  if (Math.abs(value) === Infinity) return true;
  if (/[eE]/.test(literal)) return getSignificantDigits(literal).length > MAX_DOUBLE_DIGITS;
  return String(value) !== literal.replace(/\.0+$/, '');
}

/**
 * Checks the text in one pass, before it is parsed: 2 MiB of small values would take hundreds of MB to validate, and
 * parsing rounds a long integer without notice.
 */
function assertWithinLimits(text: string): void {
  /** For each open container, the index in a list or the quoted key in an object. An empty key is still to be read. */
  const path: (number | string)[] = [];
  const formatField = (depth: number): string => {
    const segments = path.slice(0, depth).map((key) => (typeof key === 'string' ? `.${key.slice(1, -1)}` : `[${key}]`));
    return (typeof path[0] === 'string' && segments.join('').slice(1, MAX_FIELD_CHARS + 1)) || 'body';
  };
  let valueCount = 0;
  let tokenCount = 0;
  for (const [token] of text.matchAll(TOKEN)) {
    const last = path.at(-1);
    // Valid JSON has at most four tokens for each value, so `JSON.parse` will refuse this text.
    if (++tokenCount > 4 * (valueCount + 1)) return;
    if (token === ']' || token === '}') path.pop();
    else if (token.startsWith('"')) {
      if (last === '') path[path.length - 1] = token;
    } else if (token === '[' || token === '{' || token === ',') {
      if (token !== ',') path.push(token === '[' ? 0 : '');
      else if (last !== undefined) path[path.length - 1] = typeof last === 'number' ? last + 1 : '';
      if (++valueCount > limits.bodyValues) {
        throw createTooLargeError(
          formatField(1),
          `a request body must hold at most ${limits.bodyValues} values in all`,
        );
      }
      if (path.length > MAX_BODY_DEPTH)
        throw createTooLargeError(formatField(1), `must be nested at most ${limits.jsonDepth} deep`);
    } else if (losesPrecision(token)) {
      const message = `${token.slice(0, 40)} cannot be stored exactly as a number; send it as a string`;
      throw createInvalidError(formatField(path.length), message);
    }
  }
}

/** The content type is ignored, because `curl -d` labels JSON as a form. */
export function parseJsonBody(body: Buffer): unknown {
  if (body.length > limits.bodyBytes) throw createTooLargeError('body', `must be at most ${limits.bodyBytes} bytes`);
  const text = new TextDecoder().decode(body).trim() || '{}';
  assertWithinLimits(text);
  try {
    return JSON.parse(text);
  } catch (error) {
    throw createInvalidError('body', `is not JSON: ${(error as Error).message}`);
  }
}
