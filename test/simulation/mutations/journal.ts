import { createEdit, type Mutation } from './mutation.ts';

const flow = 'lose the region, and restore';

export const JOURNAL_MUTATIONS: Record<string, Mutation> = {
  "recording an order's change in its transaction": {
    edits: [createEdit('lambda/orders/commit.ts', 'isJournalledChange(before, next)', 'false')],
    flow,
    invariant: 'checkCoveredEntriesSurvive',
  },
  "journalling a job's end": {
    edits: [
      createEdit('lambda/model/order-state.ts', 'return !before || ', "return after.status === 'PROCESSING' && "),
    ],
    flow,
    invariant: 'checkCoveredOutcomesSurvive',
  },
  'journalling a revocation': {
    edits: [createEdit('lambda/access/keys.ts', '{ revokedKeyId: keyId }', '{}')],
    flow,
    invariant: 'checkCoveredDeletionsStay',
  },
  "journalling a paid order's create request": {
    edits: [createEdit('lambda/orders/commit.ts', 'isCharge && after.idempotencyDigest', 'false')],
    flow,
    invariant: 'checkNothingIsPostedTwice',
  },
  'keeping notes out of segments': {
    edits: [createEdit('lambda/journal/records.ts', '...(entry as JournalEntry),', '...entry, note,')],
    flow,
    invariant: 'checkSegmentsHoldNoPrivateData',
  },
  'restoring the grants of an entry': {
    edits: [createEdit('lambda/restore/ledger.ts', '{ ...fields, note }', '{ ...fields, note, grants: undefined }')],
    flow,
    invariant: 'checkAccountsArePrefixes',
  },
  "restoring an order's files": {
    edits: [createEdit('lambda/restore/files.ts', 'if (entries.length === 0) return 0;', 'return 0;')],
    flow,
    invariant: 'checkFilesComeBack',
  },
  'leaving an unchanged order alone': {
    edits: [createEdit('lambda/restore/orders.ts', 'JSON.stringify(order) === JSON.stringify(stored)', 'false')],
    flow,
    invariant: 'checkRepeatChangesNothing',
  },
  'journalling what a restore has written': {
    edits: [
      createEdit('lambda/restore/takeover.ts', '? buildBackfill(services) : undefined', '? undefined : undefined'),
      createEdit('lambda/journal/ownership.ts', 'clock.now() + getGraceMs(settings)', 'undefined'),
    ],
    flow,
    invariant: 'checkAuditsPass',
  },
  "a restored table's check for segments that it has not planned": {
    edits: [
      createEdit('lambda/journal/ownership.ts', 'const fork = buildFork(services, journal);', 'const fork = journal;'),
    ],
    flow: 'bring a table from a backup up to date',
    invariant: 'checkCoveredEntriesSurvive',
  },
  "the purge of a deleted order's text": {
    edits: [createEdit('lambda/orders/commit.ts', 'mayHaveJournalledText && after.deletedAt', 'false')],
    flow: 'delete an order after deleteAfterDays',
    invariant: 'checkIsolationAndDeletion',
  },
};
