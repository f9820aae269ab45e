import { DEFAULT_DATA_DIRECTORY } from './dev-file.ts';
import { MAX_NAME_BYTES, MAX_NAME_SEGMENT_CHARS } from './limits.ts';

/** Separate from the local stack's data directory, which users delete to reset it. */
export const DEPLOYMENT_KEYS_DIRECTORY = '.tollgate-keys';

const IGNORED_FILE_NAMES = [
  '.ds_store',
  'thumbs.db',
  'desktop.ini',
  'icon\r',
  DEFAULT_DATA_DIRECTORY,
  DEPLOYMENT_KEYS_DIRECTORY,
];

/** Matches directory entries that are never uploaded: file manager metadata, and Tollgate's own key directories. */
export const isIgnoredFile = (entry: string): boolean =>
  entry.startsWith('._') || IGNORED_FILE_NAMES.includes(entry.toLowerCase());

const getByteLength = (text: string): number => new TextEncoder().encode(text).length;

/**
 * Normalizes separators only. Unicode is not normalized, so a file is returned under exactly the name it was sent with.
 */
export function normalizeFileName(name: string): string {
  return name
    .replaceAll('\\', '/')
    .replace(/\/{2,}/g, '/')
    .replace(/(?<=^|\/)(\.\/)+/g, '');
}

/** Returns the validation message for a normalized `name`, or `undefined` if it is valid. */
export function validateFileName(name: string): string | undefined {
  const segments = name.split('/');
  if (getByteLength(name) > MAX_NAME_BYTES) return `must be at most ${MAX_NAME_BYTES} bytes long`;
  if (/[\p{Cc}\p{Zl}\p{Zp}]/u.test(name)) return 'must not contain a line break or another control character';
  if (/\p{Cs}/u.test(name)) return 'must be valid Unicode';
  if (/^([a-z]:)?\//i.test(name)) return 'must be a relative path';
  if (segments.includes('..')) return 'must not contain ".."';
  if (['', '.'].includes(getBaseName(name).trim())) return 'must end in a file name';
  if (segments.some((segment) => segment.length > MAX_NAME_SEGMENT_CHARS)) {
    return `must have no directory or file name over ${MAX_NAME_SEGMENT_CHARS} characters`;
  }
  return undefined;
}

export function getBaseName(name: string): string {
  return name.slice(name.lastIndexOf('/') + 1);
}
