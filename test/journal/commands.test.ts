import { tmpdir } from 'node:os';
import { expect, test } from 'vitest';
import { runCliInProcess } from '../cli/run-in-process.ts';
import { useServedHarness } from '../handlers/served-harness.ts';
import { createAwsError } from '../support/faults.ts';
import {
  getJournalHealth,
  listSegmentKeys,
  replicateAll,
  SETTINGS,
  startDeployment,
  startSuccessor,
} from './fixture.ts';

const runCommand = ({ url, admin }, ...args: string[]) =>
  runCliInProcess(tmpdir(), args, { TOLLGATE_URL: url, TOLLGATE_KEY: admin.key });

async function startLostDeployment() {
  const lost = await startDeployment();
  const customer = await lost.createCustomer({ credits: 100 });
  await lost.createConfirmedOrder(customer);
  await replicateAll(lost);
  const replica = { endpoint: lost.env.AWS_ENDPOINT_URL_S3, bucket: 'replica' };
  const successor = await useServedHarness({ clock: lost.clock, settings: { ...SETTINGS, replica } });
  return { lost, customer, successor };
}

test('restore asks which of two journals, changes nothing without --yes, and resumes after a failure', async () => {
  const { lost, customer, successor } = await startLostDeployment();
  const unrelated = await startSuccessor(lost);
  await unrelated.createCustomer();
  await replicateAll(unrelated);
  const [{ id }, other] = await Promise.all([lost, unrelated].map(getJournalHealth));
  const listing = await runCommand(successor, 'restore', '--yes');
  expect([listing.code, listing.stdout.match(/jnl_\w+/g).sort()]).toEqual([2, [id, other.id].sort()]);

  const plan = await runCommand(successor, 'restore', id);
  expect([plan.code, plan.stdout]).toEqual([0, expect.stringContaining('To add: 1 account, 2 ledger rows, 1 order')]);
  expect((await successor.admin.call('listAccounts')).items).toEqual([]);

  const stop = successor.intercept((call, send) =>
    call.input.Key?.startsWith?.('manifests/') ? Promise.reject(createAwsError('InternalError', 500)) : send(),
  );
  expect((await runCommand(successor, 'restore', id, '--yes')).code).not.toBe(0);
  stop();
  successor.logs.length = 0;
  const resumed = await runCommand(successor, 'restore', '--yes');
  expect(resumed).toMatchObject({ code: 0, stderr: expect.stringContaining('Resuming') });
  expect((await successor.admin.call('getAccount', customer.id)).balance).toBe(95);
  const repeat = JSON.parse((await runCommand(successor, 'restore', '--yes', '--json')).stdout);
  expect(repeat).toMatchObject({ restored: { accounts: 0, ledgerEntries: 0, orders: 0 }, audit: { differences: [] } });
});

test('restore and verify name a damaged segment and exit 6, and verify --repair replaces the journal', async () => {
  const { lost, successor } = await startLostDeployment();
  async function damageLastSegment(harness) {
    const { id } = await getJournalHealth(harness);
    const Key = (await listSegmentKeys(lost)).findLast((key) => key.includes(id));
    await lost.s3.putObject({ Bucket: 'replica', Key, Body: '{' });
    return { code: 6, stdout: expect.stringContaining(`${Key} is damaged`) };
  }
  const damage = await damageLastSegment(lost);
  expect(await runCommand(successor, 'restore', '--yes')).toMatchObject(damage);

  await replicateAll(successor);
  const ownDamage = await damageLastSegment(successor);
  expect(await runCommand(successor, 'verify')).toMatchObject(ownDamage);
  expect((await runCommand(successor, 'verify', '--repair')).code).toBe(0);
  await replicateAll(successor);
  expect((await runCommand(successor, 'verify')).code).toBe(0);
});
