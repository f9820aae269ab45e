import { isBackfillDue } from '../journal/backfill.ts';
import { fenceIfSuperseded, openCheckedJournal, openJournal } from '../journal/ownership.ts';
import { SECOND_MS } from '../lib/clock.ts';
import { findOldestPendingTime, requestJournalFlush } from '../model/pending-change.ts';
import { BREAKER_KEYS, type BreakerRow } from '../replica/breaker.ts';
import { runBestEffort, type Services } from '../services.ts';

const LOOKUP_TIMEOUT_MS = 5 * SECOND_MS;

async function updateFence(services: Services): Promise<void> {
  const journal = await openCheckedJournal(services, LOOKUP_TIMEOUT_MS);
  if (await fenceIfSuperseded(services, services.replica, journal, LOOKUP_TIMEOUT_MS)) return;
  const breaker = await services.table.get<BreakerRow>(BREAKER_KEYS.replica);
  if (breaker?.isFenced) await services.table.write({ remove: breaker, when: { isFenced: true } });
}

/** Finds out whether this table still owns its journal. An outage of the replica has its own alarm. */
export function checkJournalOwnership(services: Services): Promise<void> {
  return runBestEffort(services, 'check the journal', updateFence(services));
}

/** For changes whose message was lost, or dropped during an outage, and for a backfill. */
export async function requeueJournalFlush(services: Services): Promise<void> {
  const isDue = isBackfillDue(services, await openJournal(services)) || (await findOldestPendingTime(services));
  if (isDue) await requestJournalFlush(services);
}
