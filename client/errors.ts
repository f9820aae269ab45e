import type { ErrorCode } from '../contract/errors.ts';
import type { RejectedFile, WaitingReason } from '../contract/types/inspection.ts';
import type { Order } from '../contract/types/orders.ts';

/** Errors that the client raises. The server's are in `ErrorCode`. */
export type ClientErrorCode =
  | 'network'
  | 'stalled'
  | 'unexpected_reply'
  | 'store_refused'
  | 'file_changed'
  | 'file_unreadable'
  | 'file_mismatch'
  | 'already_paid'
  | 'abort_failed'
  | WaitingReason;

export interface ErrorDetails {
  status?: number;
  field?: string;
  retryAfterMs?: number;
  orderId?: string;
  order?: Order;
  rejected?: RejectedFile[];
  cause?: unknown;
}

export class TollgateError extends Error {
  override readonly name = 'TollgateError';
  declare readonly code: ErrorCode | ClientErrorCode;
  /** The HTTP status, if there was a response. */
  declare readonly status?: number;
  /** The invalid input, such as `files[2].name`. */
  declare field?: string;
  declare readonly retryAfterMs?: number;
  /** The order that `submit` had opened when it failed, or that the error is about. */
  declare orderId?: string;
  /** The current order, if its price was not accepted. */
  declare readonly order?: Order;
  /** With `files_rejected`. */
  declare readonly rejected?: RejectedFile[];

  constructor(code: ErrorCode | ClientErrorCode, message: string, { cause, ...fields }: ErrorDetails = {}) {
    super(message, { cause });
    Object.assign(this, { code }, fields);
  }
}

export function hasCode(error: unknown, ...codes: TollgateError['code'][]): error is TollgateError {
  return error instanceof TollgateError && codes.includes(error.code);
}

/** Includes only the host, because the rest of a presigned URL is a secret. */
export function createNetworkError(url: string, cause?: unknown): TollgateError {
  const reason = cause instanceof Error && cause.message ? `: ${cause.message}` : '';
  return new TollgateError('network', `The connection to ${new URL(url).host} failed${reason}`, { cause });
}

export function createStallError(url: string): TollgateError {
  return new TollgateError('stalled', `The connection to ${new URL(url).host} stalled`);
}

export function createAlreadyPaidError(orderId: string): TollgateError {
  const message = `An earlier attempt of this upload was already paid as order ${orderId}. No new order was opened`;
  return new TollgateError('already_paid', message, { orderId });
}
