import type { RejectedFile } from './types/inspection.ts';

/** Every failure that a caller can see, with its HTTP status. */
export const errors = {
  invalid_input: { status: 400, title: 'The request is not valid' },
  checksum_mismatch: { status: 400, title: 'The bytes do not match their checksum' },
  unauthenticated: { status: 401, title: 'A valid credential is required' },
  insufficient_credit: { status: 402, title: 'The account has too little credit' },
  forbidden: { status: 403, title: 'This credential may not make this call' },
  not_found: { status: 404, title: 'Not found' },
  wrong_state: { status: 409, title: 'The current state does not allow this' },
  order_closed: { status: 409, title: 'The order is closed' },
  order_changed: { status: 409, title: 'The order has changed since it was read' },
  order_incomplete: { status: 409, title: 'The order lacks a file that its kind requires' },
  files_rejected: { status: 409, title: 'The inspection rejected some files' },
  inspection_limit_reached: { status: 409, title: 'The order or the account has had too many inspections' },
  upload_incomplete: { status: 409, title: 'Some bytes have not been uploaded' },
  open_limit_reached: { status: 409, title: 'The account has too many unconfirmed uploads' },
  balance_out_of_range: { status: 409, title: 'The balance would leave its range' },
  too_many_grants: { status: 409, title: 'The account has too many unexpired grants' },
  refund_exceeds_charge: { status: 409, title: 'The refund is more than what remains of the charge' },
  account_erased: { status: 409, title: 'The account has been erased' },
  lease_held: { status: 409, title: 'Another worker holds this job' },
  lease_lost: { status: 409, title: 'This lease has ended' },
  file_lost: { status: 409, title: 'Neither store has the file' },
  too_large: { status: 413, title: 'The request is over a limit' },
  idempotency_mismatch: { status: 422, title: 'The Idempotency-Key was used with another body' },
  internal: { status: 500, title: 'Internal error' },
  unavailable: { status: 503, title: 'Try again shortly' },
} as const;

export type ErrorCode = keyof typeof errors;

/** An RFC 9457 problem document. */
export interface Problem {
  type: string;
  title: string;
  status: number;
  code: ErrorCode;
  detail: string;
  /** The invalid input, such as `files[2].name`. */
  field?: string;
  /** With `insufficient_credit`: when the order expires if it stays unpaid. */
  expiresAt?: string;
  /** With `idempotency_mismatch` from creating an order: the order that the key created. */
  orderId?: string;
  /** With `files_rejected`. */
  rejected?: RejectedFile[];
}
