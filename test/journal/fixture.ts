import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { useHarness } from '../handlers/fixture.ts';
import { declareFile } from '../support/bytes.ts';
import { createCaller } from '../support/caller.ts';
import type { Harness } from '../support/harness.ts';

export const SETTINGS = { kinds: { default: { price: 5 }, metered: { price: 1, pricePerUnit: 2 } } };
export const DAY_MS = 86_400_000;

export const startDeployment = (options = {}) =>
  useHarness({ ...options, settings: { ...SETTINGS, ...options.settings } });

/** A new deployment whose replica is that of `lost`. */
export function startSuccessor(lost: Harness, bucket = 'replica') {
  const replica = { endpoint: lost.env.AWS_ENDPOINT_URL_S3, bucket };
  return startDeployment({ clock: lost.clock, settings: { replica } });
}

export async function replicateAll(harness: Harness) {
  await harness.drainQueues();
  await harness.flushJournal();
  await harness.drainQueues();
}

export async function runRestore({ admin }: Harness, { apply = true, journalId = undefined } = {}) {
  const id = journalId ?? (await admin.call('listJournals')).defaultId;
  let restore = await admin.call('startRestore', id);
  while (restore.status !== (apply ? 'DONE' : 'PLANNED')) restore = await admin.call('continueRestore', id, { apply });
  return restore;
}

/** Makes the current journal a former one, starts a restore from it, and resolves to its id. */
export async function replaceJournal(harness: Harness) {
  await harness.admin.call('putAccount', randomUUID());
  await harness.flushJournal();
  const { id } = await getJournalHealth(harness);
  await harness.admin.call('rebuildJournal');
  await harness.admin.call('startRestore', id);
  return id;
}

async function readAllPages(readPage: (cursor?: string) => Promise<{ items: unknown[]; cursor?: string }>) {
  const items = [];
  let cursor: string | undefined;
  do {
    const page = await readPage(cursor);
    items.push(...page.items);
    cursor = page.cursor;
  } while (cursor);
  return items;
}

export function verifyJournal({ admin, clock }: Harness) {
  clock.advance(3000);
  return readAllPages((cursor) => admin.call('verifyJournal', { cursor }));
}

export const readLedger = ({ admin }: Harness, accountId: string) =>
  readAllPages((cursor) => admin.call('listLedger', accountId, { cursor, limit: 200 }));

export async function expectAuditToPass({ admin }: Harness, accountId: string) {
  expect(await readAllPages((cursor) => admin.call('auditAccount', accountId, { cursor }))).toEqual([]);
}

/** The same credential, sent to another deployment. */
export const redirectCaller = (caller, harness: Harness) => createCaller(harness.transport, caller.key);

export async function completeJob(harness: Harness, orderId: string, body = {}, results = { 'report.txt': 'report' }) {
  const files = Object.entries(results).map(([name, bytes]) => declareFile(name, bytes));
  const { added } = await harness.admin.call('addResults', orderId, { files });
  for (const file of added) await harness.put(file.upload, results[file.name]);
  return harness.admin.call('completeOrder', orderId, body);
}

export async function readReplicaObject({ s3 }: Harness, Key: string) {
  return (await s3.getObject({ Bucket: 'replica', Key })).Body.transformToString();
}

export async function readReplicaText(harness: Harness) {
  const keys = await harness.listKeys('replica', '');
  return [...keys, ...(await Promise.all(keys.map((key) => readReplicaObject(harness, key))))].join('\n');
}

export const listSegmentKeys = async (harness: Harness) =>
  (await harness.listKeys('replica', 'journal/')).filter((key) => key.includes('/segments/'));

export const getJournalHealth = async ({ admin }: Harness) => (await admin.call('getReplicationHealth')).journal;

/** Resolves to a function that puts the table back as it is now. */
export async function backUpTable(harness: Harness) {
  const { table, names } = harness;
  const rows = await harness.scanRows();
  return async () => {
    for (const { pk, sk } of await harness.scanRows()) await table.delete({ TableName: names.table, Key: { pk, sk } });
    for (const Item of rows) await table.put({ TableName: names.table, Item });
  };
}
