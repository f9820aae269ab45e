import { listJournals } from '../journal/catalog.ts';
import { rebuildJournal } from '../journal/ownership.ts';
import { verifyJournal } from '../journal/verify.ts';
import { continueRestore, startRestore } from '../restore/restore.ts';
import type { PartialHandlers } from './handler.ts';

export const journalHandlers = {
  listJournals: ({ services }) => listJournals(services),
  verifyJournal: ({ services, body }) => verifyJournal(services, body),
  rebuildJournal: { execute: ({ services, idempotency }) => rebuildJournal(services, idempotency) },
  startRestore: ({ services, params }) => startRestore(services, params.id),
  continueRestore: ({ services, params, body }) => continueRestore(services, params.id, body),
} satisfies PartialHandlers;
