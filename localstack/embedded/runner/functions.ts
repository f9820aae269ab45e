import type { Settings } from '../../../contract/settings.ts';
import { type FunctionName, functions, type QueueName, queues as queueConfigs } from '../../../contract/topology.ts';
import { listenForObjects } from '../emulators/index.ts';
import { createObjectTrigger, runSchedule } from './async-triggers.ts';
import type { Environment } from './environment.ts';
import type { FunctionLog } from './function-log.ts';
import { LocalFunction } from './local-function.ts';
import { resolvePackagePath } from './package-files.ts';
import { runQueueTrigger } from './queue-trigger.ts';
import type { ResourceScope } from './resource-scope.ts';
import type { Names, Queues } from './resources.ts';
import { REGION, type Services } from './services.ts';

export type Functions = Record<FunctionName, LocalFunction>;

export interface Provisioned {
  services: Services;
  names: Names;
  queues: Queues;
  settings: Settings;
  log: FunctionLog;
  scope: ResourceScope;
}

export function createFunctions({ log, scope }: Provisioned, environment: Environment): Functions {
  const entries = Object.entries(functions).map(([name, config]) => {
    const bundleFile = resolvePackagePath(`dist/lambda/${name}/index.mjs`);
    return [name, scope.adopt(new LocalFunction({ ...config, name, bundleFile, environment, log }))];
  });
  return Object.fromEntries(entries);
}

export async function startTriggers(provisioned: Provisioned, localFunctions: Functions): Promise<void> {
  const { services, queues, settings, log, scope } = provisioned;
  await subscribeToObjectEvents(provisioned, localFunctions);
  for (const [name, { consumer, batchSize = 1, maxConcurrency }] of Object.entries(queueConfigs)) {
    if (!consumer) continue;
    void runQueueTrigger({
      sqs: services.sqs,
      queue: queues[name as QueueName],
      consumer: localFunctions[consumer],
      batchSize,
      maxConcurrency: maxConcurrency ?? settings.replication.maxConcurrency,
      scope,
      onError: (error) => log.error(`${name} queue`, error),
    });
  }
  void runSchedule(localFunctions.sweep, settings.sweepSeconds, scope);
}

async function subscribeToObjectEvents({ services, names, scope }: Provisioned, { ingest }: Functions): Promise<void> {
  await listenForObjects({
    endpoint: services.endpoints.s3,
    region: REGION,
    credentials: services.credentials,
    bucket: names.bucket,
    signal: scope.signal,
    onRecords: createObjectTrigger(ingest, scope),
  }).catch((error) => console.error(`${error.message} Uploads will be found by confirm and sweep.`));
}
