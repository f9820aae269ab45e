import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { environmentNames, functions, queues } from '../../contract/topology.ts';
import { runSchedule } from '../../localstack/embedded/runner/async-triggers.ts';
import { ResourceScope } from '../../localstack/embedded/runner/resource-scope.ts';
import { defineConfirmTests } from '../e2e/confirm.ts';
import { defineJobTests } from '../e2e/jobs.ts';
import { defineStorageTests } from '../e2e/storage.ts';
import { POLL_OPTIONS, useTarget } from '../e2e/target.ts';
import { defineUploadTests } from '../e2e/uploads.ts';
import { type Deployment, startDeployment } from './deployment.ts';
import { DEPLOY_TIMEOUT_MS, useAssembly } from './fixture.ts';
import { runMainFlow } from './main-flow.ts';

describe('the template, deployed to moto', { timeout: 2 * POLL_OPTIONS.timeout }, () => {
  const assembly = useAssembly();
  const scope = new ResourceScope();
  let deployment: Deployment;
  afterAll(() => scope[Symbol.asyncDispose]());
  beforeAll(async () => {
    deployment = await startDeployment(assembly.path, scope);
  }, DEPLOY_TIMEOUT_MS);

  test('runs an order from upload to purge, through a worker Lambda', () =>
    runMainFlow(deployment, POLL_OPTIONS.timeout));

  // The flow misses a variable that a function uses only after a fault.
  test.each(Object.keys(functions))('gives %s the name of each deployed resource', (functionName) => {
    const { bucket, replicaBucket, table, region } = deployment.aws;
    const matchQueue = (id: string) => expect.stringMatching(`^http.*-UploadsQueues${id}[0-9A-F]{8}-`);
    const expected = {
      ...{ bucket, replicaBucket, table, replicaRegion: region },
      ...Object.fromEntries(Object.keys(queues).map((name) => [name, matchQueue(name)])),
      replicationDeadLetters: matchQueue('replicationDeadLetters'),
    };
    const { environment } = deployment.functions[functionName];
    expect(Object.fromEntries(Object.keys(expected).map((key) => [key, environment[environmentNames[key]]]))).toEqual(
      expected,
    );
  });

  test('has neither key in its template, outputs or logs', () => {
    const text = deployment.deploymentOutput + deployment.readLog();
    for (const key of [deployment.adminKey, deployment.workerKey]) {
      expect(key).toMatch(/^[0-9a-f]{64}$/);
      expect(text.includes(key)).toBe(false);
    }
  });

  describe('passes the end-to-end tests', () => {
    const target = useTarget(async () => {
      await deployment.stopWorker();
      void runSchedule(deployment.scheduledFunction, 60, scope);
      return deployment;
    });
    beforeEach(() => deployment.pruneRows());
    // moto's transactions are too slow for contention.
    defineConfirmTests(target, { contention: false });
    defineUploadTests(target);
    defineStorageTests(target);
    defineJobTests(target);
  });
});
