import { formatJobProgress } from '../../client/format.ts';
import type { JobProgress, Order, Tollgate } from '../../client/node/index.ts';
import { CliError, toCliError } from '../errors.ts';
import { printDiagnostic } from '../terminal.ts';

/** About three minutes of backoff. */
const MAX_RETRIES = 20;

/** Prints only changes, because each poll reports the progress. */
export function createProgressLogger(label: string, print: (line: string) => void): (progress?: JobProgress) => void {
  let previousLine: string | undefined;
  return (progress) => {
    const line = progress ? `${label}: ${formatJobProgress(progress)}` : label;
    if (line !== previousLine) print(line);
    previousLine = line;
  };
}

/** Prints the worker's progress until the order ends, and then the order. Throws unless it has completed. */
export async function followJob(
  tollgate: Tollgate,
  orderId: string,
  printOrder: (order: Order) => void,
  signal: AbortSignal,
): Promise<void> {
  const onProgress = createProgressLogger('Progress', printDiagnostic);
  const order = await tollgate
    .waitFor(orderId, { onProgress, signal, retries: MAX_RETRIES })
    .catch((error: unknown) => {
      // The usual advice is to repeat the command, which for `upload` would pay for a second order.
      const { message, exitCode } = toCliError(error);
      throw new CliError(
        message,
        `Order ${orderId} is unaffected. Follow it with \`tollgate orders wait ${orderId}\`.`,
        exitCode,
      );
    });
  printOrder(order);
  if (order.status === 'COMPLETED') return;
  throw new CliError(`Order ${orderId} is ${order.status}${order.reason ? `: ${order.reason}` : ''}`);
}
