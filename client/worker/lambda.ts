import { Client, type TollgateOptions } from '../client.ts';
import type { SendText } from '../http.ts';
import { nodePlatform } from '../node/platform.ts';
import type { Uploadable } from '../node/sources.ts';
import { createQueueHandler, type QueueHandler } from './queue-handler.ts';
import type { WorkerOptions } from './types.ts';
import { resolveWorkerConfig } from './worker.ts';

export { PermanentError } from './errors.ts';
export type * from './types.ts';
export type { QueueHandler };

export interface LambdaHandlerOptions extends WorkerOptions {
  /** @default TOLLGATE_URL */
  url?: string;
  /** @default TOLLGATE_KEY, or else the Secrets Manager secret that TOLLGATE_KEY_SECRET names */
  key?: TollgateOptions['key'];
}

const HTTP_UNAUTHORIZED = 401;

/** Caches the secret's key. After a 401, as when the secret has been rotated, it is read again and the request repeated. */
function createSecretClient(url: string, secretId: string): Client<Uploadable> {
  let cachedKey: string | undefined;
  async function getKey(): Promise<string> {
    cachedKey ??= (await (await import('./key-secret.ts')).readKeySecret(secretId)).trim();
    return cachedKey;
  }
  const sendText: SendText = async (request) => {
    const response = await nodePlatform.sendText(request);
    if (response.status !== HTTP_UNAUTHORIZED) return response;
    cachedKey = undefined;
    const authorization = `Bearer ${await getKey()}`;
    return nodePlatform.sendText({ ...request, headers: { ...request.headers, authorization } });
  };
  return new Client({ url, key: getKey }, { ...nodePlatform, sendText });
}

function createClient(options: LambdaHandlerOptions): Client<Uploadable> {
  const { TOLLGATE_URL, TOLLGATE_KEY, TOLLGATE_KEY_SECRET } = process.env;
  const { url = TOLLGATE_URL, key = TOLLGATE_KEY } = options;
  if (!url) throw new TypeError('Neither the option url nor TOLLGATE_URL is set');
  if (key) return new Client({ url, key }, nodePlatform);
  if (TOLLGATE_KEY_SECRET) return createSecretClient(url, TOLLGATE_KEY_SECRET);
  throw new TypeError('None of the option key, TOLLGATE_KEY and TOLLGATE_KEY_SECRET is set');
}

/**
 * Creates the handler of a Lambda function on the jobs queue, the inspections queue or both. The event source mapping
 * must have `ReportBatchItemFailures`.
 * @example export const handler = createLambdaHandler({ handler: ({ inputs }) => ({ result: { files: inputs.length } }) });
 */
export function createLambdaHandler(options: LambdaHandlerOptions): QueueHandler {
  return createQueueHandler(createClient(options), resolveWorkerConfig(options));
}
