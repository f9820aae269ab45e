import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { serve } from '@hono/node-server';
import { Hono } from 'hono';
import { queues } from '../../contract/topology.ts';
import { systemClock } from '../../lambda/lib/clock.ts';
import { listenForObjects } from '../../localstack/embedded/emulators/index.ts';
import { createObjectTrigger, runSchedule } from '../../localstack/embedded/runner/async-triggers.ts';
import { createGateway } from '../../localstack/embedded/runner/gateway.ts';
import { runQueueTrigger } from '../../localstack/embedded/runner/queue-trigger.ts';
import { ResourceScope } from '../../localstack/embedded/runner/resource-scope.ts';
import { createTestHarness, type Harness } from '../support/harness.ts';
import { credentials, region } from '../support/servers.ts';
import { recordActions } from './recording.ts';

const root = fileURLToPath(new URL('../..', import.meta.url));

/** Connects the harness to the runner's gateway and triggers, and returns the equivalent of `dev.json`. */
async function startGateway(harness: Harness, scope: ResourceScope) {
  const { env, names, sqs } = harness;
  const toInvocable = (name) => ({ invoke: (event) => harness.invoke(name, event) });
  const s3 = env.AWS_ENDPOINT_URL_S3;
  const onRecords = createObjectTrigger(toInvocable('ingest'), scope);
  await listenForObjects({
    endpoint: s3,
    region,
    credentials,
    bucket: names.bucket,
    signal: scope.signal,
    onRecords,
  });
  const triggers = Object.entries(queues)
    .filter(([, { consumer }]) => consumer)
    .map(([name, { consumer, batchSize }]) =>
      runQueueTrigger({
        sqs,
        queue: harness.queues[name],
        consumer: toInvocable(consumer),
        batchSize,
        maxConcurrency: 10,
        scope,
        onError: console.error,
      }),
    );
  const sweepSchedule = runSchedule(toInvocable('sweep'), harness.settings.sweepSeconds, scope);
  scope.adopt({ close: () => Promise.all([...triggers, sweepSchedule]) });

  const server = serve({
    fetch: createGateway({ api: toInvocable('api'), confirm: toInvocable('confirm') }, new Hono()).fetch,
    hostname: '127.0.0.1',
    port: 0,
    serverOptions: { keepAliveTimeout: 0 },
  });
  await once(server, 'listening');
  scope.adopt({ close: () => server.close().closeAllConnections() });
  const aws = {
    ...names,
    ...credentials,
    region,
    s3,
    sqs: env.AWS_ENDPOINT_URL_SQS,
    jobsQueueUrl: harness.queues.jobs.url,
  };
  return { url: `http://127.0.0.1:${server.address().port}`, adminKey: harness.admin.key, aws };
}

/** Runs the end-to-end suite against the harness. Resolves to its report and the recorded IAM actions. */
export async function recordSuite() {
  const suiteSettings = JSON.parse(await readFile(join(root, 'test/e2e/settings.json'), 'utf8'));
  await using scope = new ResourceScope();
  const harness = scope.adopt(
    await createTestHarness({ settings: { ...suiteSettings, sweepSeconds: 2 }, clock: systemClock }),
  );
  const recordedActions = recordActions(harness);
  const [target, report] = ['target.json', 'report.json'].map((name) =>
    join(dirname(harness.env.TOLLGATE_SETTINGS_FILE), name),
  );
  await writeFile(target, JSON.stringify(await startGateway(harness, scope)));
  const args = [
    'node_modules/vitest/vitest.mjs',
    'run',
    'test/e2e/',
    '--reporter=default',
    '--reporter=json',
    `--outputFile=${report}`,
  ];
  const env = { ...process.env, TOLLGATE_TEST_TARGET: target, TOLLGATE_TEST_LOOPBACK: '1' };
  await promisify(execFile)(process.execPath, args, { cwd: root, env });
  return { recordedActions, report: JSON.parse(await readFile(report, 'utf8')) };
}
