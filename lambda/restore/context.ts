import type { JournalProblem, RestoreCounts } from '../../contract/types/journal.ts';
import { readJournalObject } from '../journal/objects.ts';
import type { Note } from '../journal/records.ts';
import type { AccountRow } from '../model/account.ts';
import { getNoteKey } from '../model/journal-keys.ts';
import type { Services } from '../services.ts';

/** What the steps of a restore share. Each step is idempotent, so any of them may run again. */
export interface RestoreContext {
  services: Services;
  journalId: string;
  reportProblem(problem: JournalProblem): void;
  countRestored(name: keyof RestoreCounts, count?: number): void;
}

/** Whether the account's erasure covers something that was created at `createdAt`. */
export const wasErased = (account: Pick<AccountRow, 'erasedAt'> | undefined, createdAt: number): boolean =>
  createdAt <= (account?.erasedAt ?? -1);

/** Resolves to `undefined`, and reports the object, if it is missing or damaged. */
export async function readText<Body>(
  { services, reportProblem }: RestoreContext,
  key: string,
  subject: Pick<JournalProblem, 'accountId' | 'orderId'>,
): Promise<Body | undefined> {
  const { body, problem } = await readJournalObject<Body>(services.replica, key);
  if (problem) reportProblem({ ...problem, ...subject });
  return body;
}

export async function readNote(
  context: RestoreContext,
  accountId: string | undefined,
  source: { id: string; createdAt: number },
): Promise<string | undefined> {
  return (await readText<Note>(context, getNoteKey(context.journalId, accountId, source), { accountId }))?.text;
}
