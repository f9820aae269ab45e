import { type Caller, hasCode, TollgateError } from '../../client/index.ts';
import { isTransientError } from '../../client/retry.ts';

/** The request may have been applied although it failed. */
export const isOutcomeUnknown = (error: unknown): error is TollgateError =>
  error instanceof TollgateError && (isTransientError(error) || hasCode(error, 'unexpected_reply'));

const fieldLabels: Record<string, string> = {
  accountId: 'The account id',
  expiresAt: 'The expiry time',
  expiresInSeconds: "The link's lifetime",
  files: 'The order',
  units: 'The number of units',
  url: 'The URL',
};

/** The SDK's messages about transport, and the field prefix of a validation message, are written for developers. */
export function formatError(error: Error): string {
  if (hasCode(error, 'network', 'stalled', 'unexpected_reply'))
    return 'The server could not be reached. Check your connection.';
  if (isOutcomeUnknown(error)) return 'The server is busy or has a problem.';
  if (!hasCode(error, 'invalid_input', 'too_large')) return error.message;
  return error.message.replace(
    /^([a-z]\w*):(?= (must|is|needs|has)\b)/i,
    (_prefix, field: string) => fieldLabels[field] ?? `The ${field}`,
  );
}

/** For an action that `useAction` repeats under one idempotency key. */
export function formatActionError(error: Error): string {
  if (hasCode(error, 'idempotency_mismatch')) {
    return 'Your earlier attempt did go through, with the values it had then. Check the result before you send this as a new change.';
  }
  if (!isOutcomeUnknown(error)) return formatError(error);
  return `${formatError(error)} This may have gone through. You can safely try again: it is done only once.`;
}

const creditErrorMessages = {
  upload: 'The account has too little credit to hold this much in unconfirmed orders.',
  download: 'These files can be downloaded once the account has enough credit for its waiting orders.',
  confirm: 'The account has too little credit for this order. Nothing was charged.',
  autoConfirm: 'This order is confirmed by itself once there is credit for it and for older unpaid orders.',
};

/** Explains a 402, which has several causes, or an inspection limit to a customer. Other errors pass through. */
export function toCreditError(error: unknown, operation: keyof typeof creditErrorMessages, { role }: Caller): Error {
  if (hasCode(error, 'inspection_limit_reached')) {
    const message = 'Too many uploads were checked without being confirmed. Try again tomorrow, in a new order.';
    return new Error(message, { cause: error });
  }
  if (!hasCode(error, 'insufficient_credit')) return error as Error;
  const ownerAdvice = operation === 'confirm' ? 'Add credit' : 'Add credit or cancel a waiting order';
  const advice = role === 'order' ? 'Ask whoever sent you the link to add credit' : ownerAdvice;
  const suffix = operation === 'autoConfirm' ? '.' : ', then try again.';
  return new Error(`${creditErrorMessages[operation]} ${advice}${suffix}`, { cause: error });
}
