import { type ApiError, createInvalidError } from '../lib/errors.ts';

export const encodeCursor = (position: string): string => Buffer.from(position).toString('base64url');

/**
 * A cursor holds only a sort position. The partition is derived from the caller, so a forged cursor exposes nothing.
 */
export function decodeCursor(cursor: string | undefined, pattern: RegExp): string | undefined {
  if (cursor === undefined) return undefined;
  const position = Buffer.from(cursor, 'base64url').toString();
  if (!pattern.test(position)) throw createCursorError();
  return position;
}

export const createCursorError = (): ApiError =>
  createInvalidError('cursor', 'must be a cursor returned by an earlier page of this list');
