import { optionalEnvironmentNames } from '../../contract/topology.ts';
import { createCaller } from '../support/caller.ts';
import { createTestHarness } from '../support/harness.ts';
import { startSecretsManager } from '../support/secrets-manager.ts';
import { recordActions } from './recording.ts';

/** Records `api` and `confirm` as they authenticate a key in Secrets Manager. */
export async function recordKeySecretReads() {
  const key = 'a'.repeat(64);
  using secretsManager = await startSecretsManager({ 'admin-secret': key });
  const harness = await createTestHarness({
    env: {
      [optionalEnvironmentNames.adminKeySecret]: 'admin-secret',
      AWS_ENDPOINT_URL_SECRETS_MANAGER: secretsManager.url,
    },
  });
  const recordedActions = recordActions(harness);
  const admin = createCaller(harness.transport, key);
  await admin.try('confirmOrder', 'ord_unknown');
  // Only `api` has the worker's secret.
  harness.env[optionalEnvironmentNames.workerKeySecret] = 'worker-secret';
  harness.handlers.api = harness.coldStart('api');
  await admin.call('getCaller');
  await harness.close();
  return recordedActions;
}
