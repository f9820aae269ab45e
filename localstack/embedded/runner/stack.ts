import { writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { DevFile } from '../../../contract/dev-file.ts';
import type { Settings } from '../../../contract/settings.ts';
import { createAssetRoutes, withLocalTools } from '../demo/assets.ts';
import { createDemoRoutes } from '../demo/routes.ts';
import { DataDirectory } from './data-directory.ts';
import {
  buildFunctionEnvironment,
  clearAwsEnvironment,
  readExternalCredentials,
  readForwardedVariables,
} from './environment.ts';
import { ensureKeys } from './first-keys.ts';
import { FunctionLog, LOG_FILE_NAME } from './function-log.ts';
import { createFunctions, type Provisioned, startTriggers } from './functions.ts';
import { createGateway } from './gateway.ts';
import { bindGatewayPort } from './gateway-listener.ts';
import { createLocalRoutes } from './local-routes.ts';
import { ReplicaSwitch } from './replica-switch.ts';
import { ResourceScope } from './resource-scope.ts';
import { buildResourceNames, ensureBucket, ensureQueues, ensureTable, type Names, type Queues } from './resources.ts';
import { type Endpoints, REGION, type Services, startServices } from './services.ts';
import { loadSettings } from './settings-file.ts';

export interface StackOptions extends Partial<Endpoints> {
  port: number;
  data: string;
  config?: string;
}

export interface RunningStack {
  devFile: DevFile;
  settings: Settings;
  stop(): Promise<void>;
}

/** Replaces the process's AWS environment variables, so a process can run only one stack. */
export async function runStack(options: StackOptions): Promise<RunningStack> {
  const settings = await loadSettings(options.config);
  await using startup = new AsyncDisposableStack();
  const scope = startup.use(new ResourceScope());
  const devFile = await startComponents(options, settings, scope);
  const running = startup.move();
  return { devFile, settings, stop: () => running.disposeAsync() };
}

async function startComponents(options: StackOptions, settings: Settings, scope: ResourceScope): Promise<DevFile> {
  const forwardedVariables = readForwardedVariables(settings);
  const externalCredentials = readExternalCredentials(options);
  clearAwsEnvironment();
  const directory = scope.adopt(await DataDirectory.open(resolve(options.data)));
  const listener = scope.adopt(await bindGatewayPort(directory, options.port));
  const log = scope.adopt(new FunctionLog(join(directory.path, LOG_FILE_NAME)));

  const names = buildResourceNames(await directory.getOrCreateRandomHex('id', 4), settings);
  const replica = new ReplicaSwitch(names.replicaBucket);
  const credentials = externalCredentials ?? {
    accessKeyId: 'local',
    secretAccessKey: await directory.getOrCreateRandomHex('secretAccessKey', 20),
  };
  const services = await startServices({ directory, scope, externalEndpoints: options, credentials, replica });
  const queues = await provisionResources(services, names, {
    settings,
    url: listener.url,
    versioned: Boolean(options.s3),
  });
  const provisioned: Provisioned = { services, names, queues, settings, log, scope };

  const settingsFile = join(directory.path, 'runner', 'settings.json');
  await writeFile(settingsFile, JSON.stringify(settings));
  const functions = createFunctions(provisioned, {
    ...buildFunctionEnvironment({ ...provisioned, settingsFile }),
    ...forwardedVariables,
  });
  const keys = await ensureKeys({ directory, api: functions.api, services, table: names.table });
  await startTriggers(provisioned, functions);
  for (const localFunction of Object.values(functions)) localFunction.warm();

  const devFile = { url: listener.url, ...keys, aws: buildAwsConfig(provisioned) };
  await directory.writeDevFile(devFile);
  const isReplicaEmulated = !options.s3 && !settings.replica.endpoint;
  const controlRoutes = createLocalRoutes(functions, isReplicaEmulated ? replica : undefined).route(
    '/',
    createDemoRoutes(listener.url, scope),
  );
  listener.open(
    createGateway({ ...functions, api: withLocalTools(functions.api) }, createAssetRoutes().route('/', controlRoutes)),
  );
  return devFile;
}

async function provisionResources(
  services: Services,
  names: Names,
  { settings, url, versioned }: { settings: Settings; url: string; versioned: boolean },
): Promise<Queues> {
  const origins = [url, url.replace('127.0.0.1', 'localhost'), ...settings.corsOrigins];
  const buckets = settings.replica.endpoint ? [names.bucket] : [names.bucket, names.replicaBucket];
  const wrapSetupError = (service: keyof Endpoints) => (cause: Error) => {
    throw new Error(`Could not set up ${service} at ${services.endpoints[service]}: ${cause.message}`, { cause });
  };
  const [queues] = await Promise.all([
    ensureQueues(services, names.deployment).catch(wrapSetupError('sqs')),
    ensureTable(services, names.table).catch(wrapSetupError('dynamodb')),
    ...buckets.map((bucket) => ensureBucket(services, bucket, { origins, versioned }).catch(wrapSetupError('s3'))),
  ]);
  return queues;
}

function buildAwsConfig({ services, names, queues }: Provisioned): DevFile['aws'] {
  return {
    region: REGION,
    ...services.credentials,
    ...services.endpoints,
    bucket: names.bucket,
    replicaBucket: names.replicaBucket,
    table: names.table,
    replicationQueueUrl: queues.replication.url,
    jobsQueueUrl: queues.jobs.url,
  };
}
