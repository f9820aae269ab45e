import { TollgateError } from '../client/errors.ts';
import { isTransientError } from '../client/retry.ts';

export const exitCodes = {
  failed: 1,
  usage: 2,
  denied: 3,
  insufficientCredit: 4,
  unreachable: 5,
  integrityFailure: 6,
  priceNotAccepted: 7,
  filesRejected: 8,
  inspectionStalled: 9,
  interrupted: 130,
} as const;

export class CliError extends Error {
  /** The recommended next step, printed after the message. */
  readonly advice?: string;
  readonly exitCode: number;

  constructor(message: string, advice?: string, exitCode: number = exitCodes.failed) {
    super(message);
    this.advice = advice;
    this.exitCode = exitCode;
  }
}

type ErrorAdvice = [advice: string, exitCode?: number];

const TRANSIENT_ERROR_ADVICE: ErrorAdvice = [
  'Check the network and that the server is running, then run the same command again.',
  exitCodes.unreachable,
];

const adviceByCode: Partial<Record<TollgateError['code'], ErrorAdvice>> = {
  invalid_input: ['Correct this and run the command again.', exitCodes.usage],
  too_large: ['Stay within this limit and run the command again.', exitCodes.usage],
  order_incomplete: ['Add the file in the console or through the API, then confirm again.', exitCodes.usage],
  file_unreadable: ['Check the path and its permissions.', exitCodes.usage],
  unauthenticated: ['Check TOLLGATE_KEY: it may be mistyped, expired or revoked.', exitCodes.denied],
  forbidden: ['Set TOLLGATE_KEY to a key whose role allows this.', exitCodes.denied],
  insufficient_credit: [
    'Add credit, or cancel WAITING orders that you no longer need, then run the same command again.',
    exitCodes.insufficientCredit,
  ],
  order_changed: ["Nothing was charged. Check the order's files and price, then run the command again."],
  files_rejected: [
    'Correct or replace these files and run the command again. The other files are not sent again.',
    exitCodes.filesRejected,
  ],
  inspection_stalled: [
    'Nothing was charged, and the files are kept. Run the same command again later, or tell the operator.',
    exitCodes.inspectionStalled,
  ],
  inspection_failed: [
    'Nothing was charged. Ask the operator to retry the inspection, then run the same command again.',
    exitCodes.inspectionStalled,
  ],
  abort_failed: ['Run the same command again to finish the order, or cancel it.', exitCodes.unreachable],
  not_found: ['Check the id, that the key belongs to its account, and TOLLGATE_URL.'],
  refund_exceeds_charge: ['`tollgate orders show` prints what was charged and refunded.'],
  account_erased: ['`tollgate accounts set` opens the account again.'],
  open_limit_reached: ['Confirm or cancel some WAITING orders, or let them expire.'],
  unexpected_reply: ['Check TOLLGATE_URL, including its stage path.', exitCodes.unreachable],
  file_changed: ['Wait until nothing writes to the file, then run the command again.', exitCodes.integrityFailure],
  checksum_mismatch: ['Run the same command again. If this repeats, tell the operator.', exitCodes.integrityFailure],
};

/** Refines the advice for a general error code. The API's message starts with the name of the invalid field. */
const adviceByMessage: [code: TollgateError['code'], start: RegExp, advice: string][] = [
  ['invalid_input', /^files: needs a file for the slot/, 'Pass a file for each slot, as in slot=path.'],
  ['invalid_input', /^accountId: is required/, 'Pass the account with --account.'],
  ['invalid_input', /^units: is required/, 'Pass the upper bound with --units.'],
  ['invalid_input', /^autoConfirm cannot be combined/, 'Give either --auto-confirm or --no-confirm.'],
  ['too_large', /^files:/, 'Send fewer or smaller files in one order.'],
  ['too_large', /^(metadata|result):/, 'Shorten the JSON, or send its contents as a file.'],
];

function getErrorAdvice(error: TollgateError): ErrorAdvice | undefined {
  if (isTransientError(error)) return TRANSIENT_ERROR_ADVICE;
  if (error.code === 'already_paid') return [`To pay for another order, add --ignore-paid-order ${error.orderId}.`];
  const advice = adviceByMessage.find(([code, pattern]) => code === error.code && pattern.test(error.message))?.[2];
  return advice ? [advice, exitCodes.usage] : adviceByCode[error.code];
}

export function toCliError(error: unknown): CliError {
  if (error instanceof CliError) return error;
  if (!(error instanceof TollgateError)) return new CliError(error instanceof Error ? error.message : String(error));
  const errorAdvice = getErrorAdvice(error);
  return new CliError(error.message, errorAdvice?.[0], errorAdvice?.[1]);
}
