import { type Stack, type StartOptions, startStack } from '../../localstack/embedded/testing.ts';
import { backend, type Servers, startServers } from './servers.ts';

export type { Stack, StartOptions };

/** Fewer scavenges save about 15% of a stack's CPU time. */
const NODE_OPTIONS = '--max-semi-space-size=64';

const serversByDataDir = new Map<string | undefined, Servers>();

/**
 * Starts a stack on the backend that TOLLGATE_TEST_BACKEND names, under the Node that TOLLGATE_TEST_NODE names.
 * To restart with the same data on either backend, `kill` it and start another with its `dataDir`; `stop` both at the end.
 */
export async function startTestStack(options: StartOptions = {}): Promise<Stack> {
  const nodePath = process.env.TOLLGATE_TEST_NODE || undefined;
  const env = { NODE_OPTIONS, ...options.env };
  if (backend === 'embedded') return startStack({ nodePath, ...options, env });
  const inherited = serversByDataDir.get(options.dataDir);
  const servers = inherited ?? (await startServers(backend));
  const { s3, sqs, dynamodb, credentials } = servers;
  const stack = await startStack({
    nodePath,
    ...options,
    endpoints: { s3, sqs, dynamodb, ...options.endpoints },
    env: {
      AWS_ACCESS_KEY_ID: credentials.accessKeyId,
      AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
      ...env,
    },
  }).catch(async (error) => {
    if (!inherited) await servers.close();
    throw error;
  });
  serversByDataDir.set(stack.dataDir, servers);
  const stop = async (): Promise<void> => {
    await stack.stop();
    if (serversByDataDir.delete(stack.dataDir)) await servers.close();
  };
  return { ...stack, stop };
}
