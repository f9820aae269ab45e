import { Metrics } from '@aws-lambda-powertools/metrics';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createAwsError } from '../support/faults.ts';
import { HOUR, isReplicaCall, useReplicationHarness } from './fixture.ts';

const accessDenied = createAwsError('AccessDenied', 403);

function spyOnMetric(name: string) {
  const spy = vi.spyOn(Metrics.prototype, 'addMetric');
  onTestFinished(() => spy.mockRestore());
  return () => spy.mock.calls.filter(([published]) => published === name).map(([, , value]) => value);
}

test('a failing purge publishes UpkeepFailingSeconds, which resets after a successful pass', async () => {
  const harness = await useReplicationHarness();
  const listFailingSeconds = spyOnMetric('UpkeepFailingSeconds');
  const order = await harness.uploadOrder();
  await harness.drainQueues();
  const injectAccessDenied = (name: string) =>
    harness.injectError((call) => isReplicaCall(call) && call.operation === name, accessDenied);
  const removeFault = injectAccessDenied('DeleteObject');
  await harness.customer.call('cancelOrder', order.id);
  await harness.drainQueues();
  await harness.advanceAndSweep(60);
  removeFault();
  await harness.advanceAndSweep(60);
  expect(listFailingSeconds()).toEqual([0, 60]);

  injectAccessDenied('ListObjectVersions');
  await harness.advanceAndSweep(HOUR);
  expect(listFailingSeconds()).toEqual([0, 60, 0]);
  expect(harness.takeErrors()).toEqual(Array(3).fill('Could not purge an order'));
});

test('a failing manifest write publishes UpkeepFailingSeconds, but not while it waits for its files', async () => {
  const harness = await useReplicationHarness();
  const listFailingSeconds = spyOnMetric('UpkeepFailingSeconds');
  const injectAccessDenied = (prefix: string) =>
    harness.injectError((call) => isReplicaCall(call) && String(call.input.Key).startsWith(prefix), accessDenied);
  const [removeFileFault, removeManifestFault] = [injectAccessDenied('orders/'), injectAccessDenied('manifests/')];
  await harness.createConfirmedOrder(harness.customer);
  await harness.drainQueues();
  await harness.advanceAndSweep(60);
  removeManifestFault();
  await harness.advanceAndSweep(60);
  expect(listFailingSeconds()).toEqual([0, 60]);

  // The copy finds a checksum, so the manifest must be written again.
  removeFileFault();
  injectAccessDenied('manifests/');
  await harness.advanceAndSweep(60);
  await harness.advanceAndSweep(60);
  expect(listFailingSeconds().slice(0, 3)).toEqual([0, 60, 0]);
  expect(new Set(harness.takeErrors())).toEqual(new Set(['Could not seal an order']));
});
