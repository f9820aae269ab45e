import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { Logger } from '@aws-lambda-powertools/logger';
import { applyDeferredSettings } from '../contract/deferred-settings.ts';
import type { Settings } from '../contract/settings.ts';
import { environmentNames } from '../contract/topology.ts';
import { type AwsContext, type Environment, type Instrument, requireEnv } from './aws/context.ts';
import { type KeySecret, listKeySecrets } from './aws/key-secrets.ts';
import { Queues } from './aws/queues.ts';
import type { Store } from './aws/store.ts';
import { createPrimaryStore, createReplicaStore } from './aws/stores.ts';
import { Table } from './aws/table.ts';
import { type Clock, systemClock } from './lib/clock.ts';
import { toErrorInfo } from './lib/errors.ts';

export interface Log {
  warn(message: string, fields: Record<string, unknown>): void;
  error(message: string, fields: Record<string, unknown>): void;
}

export interface Services {
  deployment: string;
  settings: Settings;
  clock: Clock;
  log: Log;
  table: Table;
  queues: Queues;
  primary: Store;
  replica: Store;
  keySecrets: KeySecret[];
}

export interface ServiceOptions {
  env?: Environment;
  clock?: Clock;
  log?: Log;
  /** Called with each new SDK client, to add middleware. */
  instrument?: Instrument;
}

/** Most invocations log nothing, and constructing a logger opens the process's output streams. */
function createLazyLogger(serviceName: string): Log {
  let logger: Logger | undefined;
  const createWriter =
    (level: keyof Log): Log[keyof Log] =>
    (message, fields) => {
      logger ??= new Logger({ serviceName });
      logger[level](message, fields);
    };
  return { warn: createWriter('warn'), error: createWriter('error') };
}

export function createServices(options: ServiceOptions = {}): Services {
  const { env = process.env, clock = systemClock, instrument } = options;
  const settingsPath = resolve(env.LAMBDA_TASK_ROOT ?? '', requireEnv(env, environmentNames.settingsFile));
  // Validated at synthesis or at local startup, so that a cold start need not load the schema.
  const settings = applyDeferredSettings(JSON.parse(readFileSync(settingsPath, 'utf8')), env);
  const deployment = requireEnv(env, environmentNames.deployment);
  const aws: AwsContext = { env, clock, instrument };
  return {
    deployment,
    settings,
    clock,
    log: options.log ?? createLazyLogger(deployment),
    table: new Table(aws),
    queues: new Queues(aws),
    primary: createPrimaryStore(aws),
    replica: createReplicaStore(aws, settings.replica),
    keySecrets: listKeySecrets(aws),
  };
}

/** For an operation whose task row is already due. On failure it resolves to `undefined`, and `sweep` retries it. */
export function runBestEffort<Result>(
  services: Services,
  description: string,
  operation: Promise<Result>,
): Promise<Result | undefined> {
  return operation.catch((error: unknown) => {
    services.log.warn(`Could not ${description}; the sweep will retry`, { cause: toErrorInfo(error) });
    return undefined;
  });
}
