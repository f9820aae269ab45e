import type { TransactionCanceledException } from '@aws-sdk/client-dynamodb';
import { getErrorCode, getErrorName, getHttpStatus } from '../lib/errors.ts';

// Classifies the errors of the AWS SDK. Every list of their codes is here.

const STORE_FULL_CODES = [
  'InsufficientStorage',
  'QuotaExceeded',
  'XMinioStorageFull',
  'XMinioAdminBucketQuotaExceeded',
];
/** The second is MinIO's. */
const CHECKSUM_CODES = ['BadDigest', 'XAmzContentChecksumMismatch'];
const UNUSABLE_UPLOAD_CODES = ['NoSuchUpload', 'InvalidPart', ...CHECKSUM_CODES];
/** The SDK reports any error inside a 200 response as a 503, so these codes are tested before the status. */
const NON_THROTTLING_CODES = [
  'PreconditionFailed',
  'NoSuchKey',
  'AccessDenied',
  ...UNUSABLE_UPLOAD_CODES,
  ...STORE_FULL_CODES,
];
/** Cancellation reasons of a transaction. The SDK retries none of them, and they say nothing about the data. */
const TRANSIENT_REASONS = ['TransactionConflict', 'ThrottlingError', 'ProvisionedThroughputExceeded'];

const hasCode = (error: unknown, codes: readonly string[]): boolean => codes.includes(getErrorCode(error));

/** The SDK renames these to `TimeoutError` and keeps `code`. They mean a dead socket, not a slow store. */
export const isConnectionReset = (error: unknown): boolean => hasCode(error, ['ECONNRESET', 'EPIPE']);

export const isTimeout = (error: unknown): boolean =>
  ['AbortError', 'TimeoutError'].includes(getErrorName(error)) && !isConnectionReset(error);

export const isStoreFull = (error: unknown): boolean =>
  getHttpStatus(error) === 507 || hasCode(error, STORE_FULL_CODES);

export function isThrottlingError(error: unknown): boolean {
  if (hasCode(error, NON_THROTTLING_CODES)) return false;
  return hasCode(error, ['SlowDown']) || [429, 503].includes(getHttpStatus(error) ?? 0);
}

export const isOverload = (error: unknown): boolean => isThrottlingError(error) || isTimeout(error);

export const isChecksumError = (error: unknown): boolean => hasCode(error, CHECKSUM_CODES);

export const isConfigurationError = (error: unknown): boolean =>
  hasCode(error, ['AccessDenied', 'InvalidRequest', 'InvalidArgument']);

/** The parts of a multipart upload are gone or cannot be trusted. */
export const isUploadUnusable = (error: unknown): boolean => hasCode(error, UNUSABLE_UPLOAD_CODES);

/** Either a concurrent completion of the multipart upload is running, or it can never be completed. */
export const isCompletionConflict = (error: unknown): boolean =>
  hasCode(error, ['ConditionalRequestConflict', 'NoSuchUpload']);

export function classifyWriteError(error: unknown): 'condition' | 'contention' | undefined {
  if (getErrorName(error) === 'ConditionalCheckFailedException') return 'condition';
  if (getErrorName(error) === 'TransactionConflictException') return 'contention';
  const codes = (error as TransactionCanceledException).CancellationReasons?.map(({ Code }) => Code ?? '') ?? [];
  if (codes.includes('ConditionalCheckFailed')) return 'condition';
  return codes.some((code) => TRANSIENT_REASONS.includes(code)) ? 'contention' : undefined;
}

/** Whether a retry may succeed: a network error, a 5xx or throttling. */
export function isTransientError(error: unknown): boolean {
  if (!(error instanceof Error) || !('$metadata' in error || error.name === 'TimeoutError')) return false;
  return (
    (getHttpStatus(error) ?? 500) >= 500 || /Throttl|Throughput|LimitExceeded|InProgress/.test(getErrorName(error))
  );
}
