import { hasCode, Tollgate } from 'tollgate-uploads/client';

/** Grants `amount` once per account and UTC month. What is unspent expires when the month ends. */
export async function grantAllowance(
  tollgate: Tollgate,
  accountId: string,
  amount: number,
  now: Date = new Date(),
): Promise<void> {
  const month = now.toISOString().slice(0, 7);
  const expiresAt = new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + 1)).toISOString();
  // A key is scoped to its account, and the ledger entry records it permanently.
  const idempotencyKey = `allowance:${month}`;
  try {
    await tollgate.addCredits(accountId, { amount, expiresAt, note: `Allowance for ${month}`, idempotencyKey });
  } catch (error) {
    // The month was granted with another amount, so the new amount applies from the next month.
    if (!hasCode(error, 'idempotency_mismatch')) throw error;
  }
}

if (import.meta.main) {
  const { TOLLGATE_URL: url, TOLLGATE_KEY: key, ALLOWANCE = '100' } = process.env;
  if (!url || !key) throw new Error('Set TOLLGATE_URL and TOLLGATE_KEY (an admin key).');
  if (!/^[1-9]\d*$/.test(ALLOWANCE)) throw new Error(`ALLOWANCE must be a positive integer, got "${ALLOWANCE}".`);
  const tollgate = new Tollgate({ url, key });
  for (const accountId of process.argv.slice(2)) {
    // One failure, such as an erased account, must not withhold the other accounts' allowances.
    await grantAllowance(tollgate, accountId, Number(ALLOWANCE)).catch((error: unknown) => {
      console.error(`${accountId}: ${error}`);
      process.exitCode = 1;
    });
  }
}
