import { mkdtempDisposableSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { resolveSettings } from '../../../contract/schemas/settings.ts';
import { functions, queues } from '../../../contract/topology.ts';
import { buildFunctionEnvironment, clearAwsEnvironment } from '../../../localstack/embedded/runner/environment.ts';
import { credentials } from '../../support/servers.ts';
import { SECOND } from '../engine/scheduler.ts';
import { TABLE } from './dynamodb.ts';

clearAwsEnvironment();
process.env.POWERTOOLS_METRICS_DISABLED = 'true';

/** No connection is opened: the SDK clients use a simulated request handler. */
export const ENDPOINT = 'http://127.0.0.1:9';

function buildEnvironment(settings, settingsFile: string, replicaBucket: string) {
  const buildQueueUrls = (name: string) => ({
    url: `${ENDPOINT}/${name}`,
    deadLetters: { url: `${ENDPOINT}/${name}-dead-letters` },
  });
  return {
    ...buildFunctionEnvironment({
      services: { credentials, endpoints: { s3: ENDPOINT, sqs: ENDPOINT, dynamodb: ENDPOINT } },
      names: { deployment: 'simulation', table: TABLE, bucket: 'primary', replicaBucket },
      queues: Object.fromEntries(Object.keys(queues).map((name) => [name, buildQueueUrls(name)])),
      settings,
      settingsFile,
    }),
    TOLLGATE_REPLICA_ACCESS_KEY_ID: credentials.accessKeyId,
    TOLLGATE_REPLICA_SECRET_ACCESS_KEY: credentials.secretAccessKey,
  };
}

export function buildServices(sim, { product, hasExternalReplica, replicaBucket, settings: overrides }) {
  const { scheduler, random, network } = sim;
  const replica = hasExternalReplica && { replica: { endpoint: ENDPOINT, bucket: replicaBucket } };
  const settings = resolveSettings({ ...overrides, ...replica });
  using directory = mkdtempDisposableSync(join(tmpdir(), 'tollgate-simulation-'));
  const settingsFile = join(directory.path, 'settings.json');
  const writeLog = (message: string, { cause }) =>
    sim.logTrace(`${scheduler.owner?.label} logs ${message}: ${cause?.message}`);
  writeFileSync(settingsFile, JSON.stringify(settings));
  return product.createServices({
    env: buildEnvironment(settings, settingsFile, replicaBucket),
    clock: {
      now: () => scheduler.now,
      sleep: (ms) => scheduler.sleep(ms),
      random: random.nextFloat,
      nonce: random.nextNonce,
    },
    instrument: network.instrumentClient,
    log: { warn: writeLog, error: writeLog },
  });
}

async function createDeployment(sim, config) {
  const services = buildServices(sim, config);
  // A client's first call loads modules and reads files, which takes real time, so these bypass the scheduler.
  sim.isScheduled = false;
  await services.table.get({ pk: 'none', sk: 'none' });
  await services.queues.isEmpty('jobs');
  for (const store of [services.primary, services.replica]) await store.send('ListObjectsV2', { Prefix: 'none/' });
  sim.isScheduled = true;
  return { config, services, handlers: config.product.createHandlers(services) };
}

export function toGatewayEvent({ method, path: target, headers, body }) {
  const [path, query] = target.split('?');
  const queryStringParameters = Object.fromEntries(new URLSearchParams(query));
  return { httpMethod: method, path, headers, body, queryStringParameters, requestContext: { path } };
}

/** The six real handlers, invoked as Lambda would. */
export async function deployFunctions(sim, initialConfig) {
  const { scheduler } = sim;
  let deployment = await createDeployment(sim, { ...initialConfig, replicaBucket: 'replica' });
  const invocations = [];

  /** Changes `settings` or `replicaBucket`. Running invocations finish under the previous configuration. */
  function redeploy(changes: { settings?: object; replicaBucket?: string }) {
    return scheduler.runExclusively(async () => {
      const { config } = deployment;
      const settings = { ...config.settings, ...changes.settings };
      deployment = await createDeployment(sim, { ...config, ...changes, settings });
      sim.logTrace(`redeployed with ${JSON.stringify(changes)}`);
    });
  }

  /** Resolves to the invocation, whose `result` is set unless it threw, crashed or timed out. */
  function invoke(name: keyof typeof functions, event: unknown, purpose: string = name) {
    return new Promise((resolve) => {
      const timeoutMs = functions[name].timeoutSeconds * SECOND;
      const deadline = scheduler.now + timeoutMs;
      const endInvocation = (result?: { value: unknown }) => {
        if (!invocation.ended)
          scheduler.scheduleStep(1, undefined, () => resolve(Object.assign(invocation, { result })));
        invocation.ended = true;
      };
      const { handlers, config } = deployment;
      const invocation = {
        purpose,
        label: `${purpose}#${invocations.length}`,
        replicaBucket: config.replicaBucket,
        startedAt: scheduler.now,
        firstStepIndex: scheduler.stepIndex,
        calls: [],
        faultCount: 0,
        ended: false,
        kill: endInvocation,
      };
      invocations.push(invocation);
      scheduler.scheduleStep(timeoutMs, invocation, endInvocation);
      scheduler.scheduleStep(1, invocation, () => {
        handlers[name](event, { getRemainingTimeInMillis: () => deadline - scheduler.now }).then(
          (value) => endInvocation({ value }),
          () => endInvocation(),
        );
      });
    });
  }

  /** Returns API Gateway's response, and the invocation that produced it. */
  async function callGateway(request, purpose?: string) {
    const event = toGatewayEvent(request);
    const invocation = await invoke(event.path.endsWith('/confirm') ? 'confirm' : 'api', event, purpose);
    const { statusCode = 502, headers: responseHeaders = {}, body: text = '' } = invocation.result?.value ?? {};
    return { status: statusCode, headers: responseHeaders, text, invocation };
  }

  return {
    get services() {
      return deployment.services;
    },
    get replicaBucket() {
      return deployment.config.replicaBucket;
    },
    invocations,
    invoke,
    callGateway,
    redeploy,
  };
}
