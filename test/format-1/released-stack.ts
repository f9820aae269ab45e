import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempDisposable } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { S3 } from '@aws-sdk/client-s3';
import { SQS } from '@aws-sdk/client-sqs';
import { DynamoDBDocument } from '@aws-sdk/lib-dynamodb';
import { CLI_FILE } from '../../localstack/embedded/runner/package-files.ts';
import { startStack } from '../../localstack/embedded/testing.ts';
import { createCaller, createHttpTransport } from '../support/caller.ts';
import recorded from './fixtures/recorded.json' with { type: 'json' };
import { writeNodeWrapper } from './node-wrapper.ts';
import { restoreDataDirectory } from './snapshot.ts';

/** Restores the released data directory, with its webhook redirected to a receiver that records requests. */
export async function restoreRelease(resources: AsyncDisposableStack) {
  const { path } = resources.use(await mkdtempDisposable(join(tmpdir(), 'tollgate-format-1-')));
  const webhookRequests = [];
  const receiver = createServer(async (request, response) => {
    webhookRequests.push({ headers: request.headers, body: await text(request) });
    response.end();
  });
  await once(resources.use(receiver).listen(0, '127.0.0.1'), 'listening');
  const webhookUrl = `http://127.0.0.1:${receiver.address().port}/hook`;
  const redirectWebhook = (json: string) => json.replaceAll(recorded.webhook.url, webhookUrl);
  const dataDir = join(path, '.tollgate');
  await restoreDataDirectory(dataDir, redirectWebhook);

  /** Runs today's build on the directory, `elapsedMs` after the fixtures were written. */
  async function start(elapsedMs: number, suspend?: string[], settingOverrides = {}) {
    const { nodePath, clockOffsetMs } = await writeNodeWrapper(path, elapsedMs, suspend);
    const stack = await startStack({ dataDir, settings: { ...recorded.settings, ...settingOverrides }, nodePath });
    resources.defer(stack.stop);
    const { aws } = stack;
    const buildClientConfig = (endpoint: string) => ({
      endpoint,
      region: aws.region,
      credentials: { accessKeyId: aws.accessKeyId, secretAccessKey: aws.secretAccessKey },
      systemClockOffset: clockOffsetMs,
    });
    const s3 = new S3({ ...buildClientConfig(aws.s3), forcePathStyle: true });
    const table = DynamoDBDocument.from(new DynamoDB(buildClientConfig(aws.dynamodb)));
    const callers = Object.entries(recorded.keys).map(([name, key]) => [
      name,
      createCaller(createHttpTransport(stack.url), key),
    ]);
    return {
      ...stack,
      callers: Object.fromEntries(callers),
      sqs: new SQS(buildClientConfig(aws.sqs)),
      scanRows: async () => (await table.scan({ TableName: aws.table })).Items,
      listObjects: async (Bucket: string) => (await s3.listObjectsV2({ Bucket })).Contents,
      readObject: async (Bucket: string, Key: string) =>
        (await s3.getObject({ Bucket, Key })).Body.transformToByteArray(),
      /** Rejects unless the exit code is 0. */
      runCli: (...args: string[]) => promisify(execFile)(nodePath, [CLI_FILE, ...args], { cwd: path, env: {} }),
    };
  }

  return { path, webhookRequests, redirectWebhook, start };
}
