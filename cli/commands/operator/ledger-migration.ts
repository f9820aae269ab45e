import { type CallOptions, hasCode } from '../../../client/node/index.ts';
import { getBackoffMs, sleep } from '../../../client/retry.ts';
import { printDiagnostic } from '../../terminal.ts';

/** Each request migrates for 10 seconds, so this allows about three hours. */
const MAX_MIGRATION_RETRIES = 1000;

/** An outage has the same code, and must fail after the client's usual retries. */
const isMigrationError = (error: unknown): error is Error =>
  hasCode(error, 'unavailable') && error.message.includes('is being migrated');

/** Repeats a ledger read while it answers 503 for a format 1 migration. Each request continues it, so there is no backoff. */
export async function retryDuringMigration<Result>(
  sendRequest: (options: CallOptions) => Promise<Result>,
): Promise<Result> {
  const skipClientRetries = (error: Error): void => {
    if (isMigrationError(error)) throw error;
  };
  for (let retryCount = 0; ; retryCount++) {
    try {
      return await sendRequest({ onRetry: skipClientRetries });
    } catch (error) {
      if (!isMigrationError(error) || retryCount === MAX_MIGRATION_RETRIES) throw error;
      printDiagnostic(error.message);
      await sleep(getBackoffMs(0));
    }
  }
}
