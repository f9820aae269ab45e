import type { ErrorCode, Problem } from '../../contract/errors.ts';
import type { Cause } from '../../contract/types/replication.ts';

/** An error that is returned to the caller as a problem document. */
export class ApiError extends Error {
  override readonly name = 'ApiError';
  readonly code: ErrorCode;
  readonly field?: string;
  readonly expiresAt?: string;
  readonly orderId?: string;
  readonly rejected?: Problem['rejected'];

  constructor(
    code: ErrorCode,
    detail: string,
    options: ErrorOptions & Pick<Problem, 'field' | 'expiresAt' | 'orderId' | 'rejected'> = {},
  ) {
    super(detail, options);
    this.code = code;
    this.field = options.field;
    this.expiresAt = options.expiresAt;
    this.orderId = options.orderId;
    this.rejected = options.rejected;
  }
}

export const createInvalidError = (field: string, message: string): ApiError =>
  new ApiError('invalid_input', `${field}: ${message}`, { field });

export const createTooLargeError = (field: string, message: string): ApiError =>
  new ApiError('too_large', `${field}: ${message}`, { field });

export const createNotFoundError = (resource: string): ApiError =>
  new ApiError('not_found', `There is no such ${resource}.`);

export class TimeoutError extends Error {
  override readonly name = 'TimeoutError';
}

/** A copy completed, but its size or checksum is wrong. */
export class VerificationError extends Error {
  override readonly name = 'VerificationFailed';
}

/** A 2xx response that lacks what its operation must return. */
export class InvalidResponseError extends Error {
  override readonly name = 'InvalidResponse';
}

/** A repair found no intact source in either store. */
export class NoIntactCopyError extends Error {
  override readonly name = 'NoIntactCopy';
}

/** A whole store is unavailable, so the failure is not counted against the task. */
export class StoreDownError extends Error {
  override readonly name = 'StoreDown';
  readonly reason: Cause;

  constructor(reason: Cause) {
    super(reason.message);
    this.reason = reason;
  }
}

/** The invocation is near its timeout. Another invocation resumes the task. */
export class DeadlineExceededError extends Error {
  override readonly name = 'OutOfTime';
}

/** The row changed concurrently: the file was deleted, or another invocation took over the copy. */
export class SupersededError extends Error {
  override readonly name = 'Superseded';
}

/** These errors stop a task without saying anything about its file. */
export const isInterruption = (error: unknown): boolean =>
  [StoreDownError, DeadlineExceededError, SupersededError].some((type) => error instanceof type);

export const getErrorName = (error: unknown): string => (error instanceof Error ? error.name : 'Error');

/** Node's `code` if there is one, since the SDK renames some network errors and keeps it. Otherwise the name. */
export function getErrorCode(error: unknown): string {
  const code = (error as { code?: unknown } | undefined)?.code;
  return typeof code === 'string' ? code : getErrorName(error);
}

export function getHttpStatus(error: unknown): number | undefined {
  return (error as { $metadata?: { httpStatusCode?: number } } | undefined)?.$metadata?.httpStatusCode;
}

const MAX_MESSAGE_CHARS = 300;

/** Only the name and message: an SDK error's other fields can hold a signed request. */
export function toErrorInfo(error: unknown): Cause {
  if (!(error instanceof Error)) return { type: 'Error', message: String(error).slice(0, MAX_MESSAGE_CHARS) };
  const status = getHttpStatus(error);
  const message = status ? `HTTP ${status}: ${error.message}` : error.message;
  return { type: getErrorCode(error), message: message.slice(0, MAX_MESSAGE_CHARS) };
}

/** For `.catch()`: turns the named errors into `undefined` and throws the rest. */
export function ignoreErrors(...names: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!names.includes(getErrorName(error))) throw error;
    return undefined;
  };
}
