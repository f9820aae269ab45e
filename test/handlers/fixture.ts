import { writeFile } from 'node:fs/promises';
import { expect, onTestFinished } from 'vitest';
import { resolveSettings } from '../../contract/schemas/settings.ts';
import { listUngrantedActions } from '../permissions/grants.ts';
import { recordActions } from '../permissions/recording.ts';
import { createTestHarness } from '../support/harness.ts';

/**
 * Creates a harness for the current test. The test fails if `harness.logs` contains an error when it finishes, or if a
 * function made an AWS call that its IAM role does not allow.
 */
export async function useHarness(options?: Parameters<typeof createTestHarness>[0]) {
  const harness = await createTestHarness(options);
  const recordedActions = recordActions(harness);
  onTestFinished(async () => {
    await harness.close();
    expect(harness.logs.filter(({ level }) => level === 'error')).toEqual([]);
    expect(listUngrantedActions(recordedActions)).toEqual([]);
  });
  return harness;
}

export const HOUR = 3600;
export const DAY = 24 * HOUR;

/** Restarts every function with some settings replaced, as a deployment does. The stored data stays. */
export async function redeploy(harness, changes: object) {
  const settings = resolveSettings({ ...harness.settings, ...changes });
  await writeFile(harness.env.TOLLGATE_SETTINGS_FILE, JSON.stringify(settings));
  for (const name of Object.keys(harness.handlers)) harness.handlers[name] = harness.coldStart(name);
}

/** Changes a row behind the handlers' back. An `undefined` value removes the attribute. */
export async function patchRow(harness, Key: object, changes: object) {
  const TableName = harness.names.table;
  const { Item } = await harness.table.get({ TableName, Key });
  await harness.table.put({ TableName, Item: { ...Item, ...changes } });
}
