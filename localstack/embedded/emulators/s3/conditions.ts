import type { Content } from './catalog.ts';
import { areEtagsEqual } from './digests.ts';
import { createS3Error } from './errors.ts';
import type { S3Request } from './request.ts';

export const matchesEtagList = (list: string, etag: string): boolean =>
  list.split(/\s*,\s*/).some((listed) => listed === '*' || areEtagsEqual(listed, etag));

/**
 * Evaluates the four conditional headers that start with `prefix`, as RFC 9110 orders them: an ETag condition overrides
 * its date condition, and an invalid date is ignored. Throws if `If-Match` or `If-Unmodified-Since` fails.
 */
export function evaluateReadConditions(
  { headers }: S3Request,
  { etag, modifiedAt }: Content,
  prefix = '',
): 'modified' | 'not-modified' {
  const [ifMatch, ifNoneMatch] = [headers[`${prefix}if-match`], headers[`${prefix}if-none-match`]];
  const parseDate = (name: string): number => Date.parse(headers[prefix + name] ?? '');
  // An HTTP date has no milliseconds.
  const lastModified = modifiedAt - (modifiedAt % 1000);
  if (ifMatch ? !matchesEtagList(ifMatch, etag) : lastModified > parseDate('if-unmodified-since'))
    throw createS3Error('PreconditionFailed');
  const isUnchanged = ifNoneMatch
    ? matchesEtagList(ifNoneMatch.replaceAll('W/', ''), etag)
    : lastModified <= parseDate('if-modified-since');
  return isUnchanged ? 'not-modified' : 'modified';
}
