import { once } from 'node:events';
import { existsSync, mkdtempDisposableSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { DataDirectory } from '../../localstack/embedded/runner/data-directory.ts';
import { startStack } from '../../localstack/embedded/testing.ts';
import { launchBrowser, skipBrowser } from '../support/browser.ts';
import { createWorkspace } from './workspace.ts';

const PREFIX = '/_aws/execute-api/abc123/prod';
const otherRequests: { url: string; body: string }[] = [];

/** Mocks LocalStack's port. The gateway under `PREFIX` and DynamoDB are a local stack, which never sees the prefix. */
const localStackMock = createServer(async (incoming, outgoing) => {
  const { url, method, headers } = incoming;
  const gatewayUrl = url.startsWith(PREFIX) && stack.url + (url.slice(PREFIX.length) || '/');
  const upstream = gatewayUrl || (headers['x-amz-target'] && stack.aws.dynamodb);
  if (!upstream) {
    otherRequests.push({ url, body: await text(incoming) });
    return outgoing.writeHead(method === 'PUT' ? 200 : 404).end();
  }
  return incoming.pipe(
    request(upstream, { method, headers }, (response) =>
      response.pipe(outgoing.writeHead(response.statusCode, response.headers)),
    ),
  );
});
await once(localStackMock.listen(0, '127.0.0.1'), 'listening');
const { port } = localStackMock.address();
const endpoint = `http://127.0.0.1:${port}`;
const stack = await startStack({ settings: { corsOrigins: [endpoint] } });
const root = mkdtempDisposableSync(join(tmpdir(), 'tollgate-localstack-'));
afterAll(async () => {
  localStackMock.close().closeAllConnections();
  await stack.stop();
  root.remove();
});

function createCheckout({ failingCommand = '', dockerBody = '' } = {}) {
  const workspace = createWorkspace(root.path);
  const outputs = {
    Url: 'https://abc123.execute-api.localhost/prod/',
    ApiId: 'abc123',
    Table: stack.aws.table,
    Bucket: 'files',
    IngestFunctionArn: 'arn:ingest',
  };
  workspace.writeMockProgram('docker', dockerBody);
  workspace.writeMockCdk('cdklocal', { outputs, failingCommand });
  const variables = { LOCALSTACK_PORT: String(port), AWS_PROFILE: 'production', AWS_ENDPOINT_URL_STS: endpoint };
  return {
    ...workspace,
    devFilePath: join(workspace.directory, '.tollgate/dev.json'),
    run: (name: string, ...args: string[]) => workspace.runScript(`scripts/localstack/${name}.ts`, args, variables),
    findCall: (pattern: RegExp) => workspace.readCalls().findLast(({ line }) => pattern.test(line)),
  };
}

const readJson = (path: string) => JSON.parse(readFileSync(path, 'utf8'));

describe('npm run localstack:up', () => {
  const checkout = createCheckout();
  const readDeployedSettings = () =>
    readJson(join(checkout.directory, /settings=(\S+)/.exec(checkout.findCall(/^cdklocal deploy/).line)[1]));

  test("deploys tollgate.json without the user's AWS settings, and writes a dev.json that the CLI uses", async () => {
    writeFileSync(
      join(checkout.directory, 'tollgate.json'),
      '{"maxOpenOrders": 7, "corsOrigins": ["http://localhost:3000", "*"]}',
    );
    const { code, output } = await checkout.run('up');
    expect(code, output).toBe(0);

    expect(checkout.readCommandLines().slice(-3)).toEqual([
      expect.stringMatching(/^docker compose .* up --detach --wait$/),
      ...['bootstrap', 'deploy'].map((step) =>
        expect.stringMatching(`^cdklocal ${step} .*publicS3Endpoint=${endpoint} --context runtime=nodejs24.x`),
      ),
    ]);
    expect(checkout.findCall(/ up /).env.TOLLGATE_CORS_ORIGINS).toBe(`http://localhost:3000,${endpoint}`);
    const { env } = checkout.findCall(/^cdklocal deploy/);
    expect(env).toMatchObject({ AWS_ENDPOINT_URL: endpoint, AWS_ENDPOINT_URL_S3: endpoint });
    expect(Object.keys(env).join()).not.toMatch(/AWS_PROFILE|AWS_ENDPOINT_URL_STS/);
    expect(readDeployedSettings()).toEqual({ maxOpenOrders: 7, corsOrigins: ['http://localhost:3000', '*', endpoint] });
    expect(otherRequests.find(({ url }) => url.startsWith('/files/?notification')).body).toContain('arn:ingest');

    const devFile = readJson(checkout.devFilePath);
    expect(devFile).toMatchObject({ url: endpoint + PREFIX, aws: { s3: endpoint, bucket: 'files' } });
    expect(statSync(checkout.devFilePath).mode & 0o777).toBe(0o600);
    expect(output).not.toContain(devFile.adminKey);
    const runCli = async (...args) =>
      JSON.parse((await checkout.runScript('dist/cli/tollgate.mjs', [...args, '--json'], {})).stdout);
    const order = await runCli('upload', 'tollgate.json');
    expect(order).toMatchObject({ status: 'PROCESSING', accountId: 'demo' });
    expect(JSON.stringify(await runCli('keys', 'list'))).toContain('"admin"');
  });

  test('redeploys with other settings and the same keys', async () => {
    const devFile = readJson(checkout.devFilePath);
    writeFileSync(join(checkout.directory, 'other.json'), '{"maxOpenOrders": 8}');
    expect((await checkout.run('up', '-c', 'settings=other.json')).code).toBe(0);
    expect(readDeployedSettings().maxOpenOrders).toBe(8);
    expect(readJson(checkout.devFilePath)).toEqual(devFile);
  });

  test('is undone by localstack:down', async () => {
    expect((await checkout.run('down')).code).toBe(0);
    expect(checkout.readCommandLines().at(-1)).toMatch(/^docker compose .* down --volumes$/);
    expect(existsSync(checkout.devFilePath)).toBe(false);
  });

  test('leaves the dev.json of a running tollgate dev alone', async () => {
    const { run, directory, devFilePath } = createCheckout();
    const dataDirectory = await DataDirectory.open(join(directory, '.tollgate'));
    onTestFinished(() => dataDirectory.close());
    await dataDirectory.writeDevFile({ url: stack.url });
    expect(await run('up')).toMatchObject({ code: 1, output: expect.stringContaining('a running "tollgate dev"') });
    await run('down');
    expect(readJson(devFilePath)).toEqual({ url: stack.url });
  });

  test('reports a Docker that is not running', async () => {
    const { run } = createCheckout({ dockerBody: 'process.exit(1)' });
    expect(await run('up')).toMatchObject({
      code: 1,
      output: expect.stringMatching(/needs a running Docker.*"npm start"/),
    });
  });
});

describe('npm run test:localstack', () => {
  test('runs the suite on a deployment of its own, and stops LocalStack', async () => {
    const checkout = createCheckout();
    checkout.writeMockProgram(
      'vitest',
      'console.log(JSON.parse(fs.readFileSync(process.env.TOLLGATE_TEST_TARGET)).url)',
    );
    expect(await checkout.run('test')).toMatchObject({ code: 0, output: `${endpoint}${PREFIX}\n` });
    expect(checkout.readCommandLines().slice(-2).join('\n')).toMatch(/^vitest run test\/e2e\n.* down /);
    expect(existsSync(checkout.devFilePath)).toBe(false);
  });

  test('shows the logs and stops LocalStack when a step fails', async () => {
    const { run, readCommandLines } = createCheckout({ failingCommand: 'bootstrap' });
    expect((await run('test')).code).toBe(1);
    expect(readCommandLines().slice(-4).join('\n')).toMatch(/ up .*\ncdklocal bootstrap .*\n.* logs .*\n.* down /);
  });

  test('does not touch a LocalStack that is already running', async () => {
    const { run, readCommandLines } = createCheckout({
      dockerBody: "if (args.includes('ps')) console.log('0123abcd')",
    });
    expect(await run('test')).toMatchObject({ code: 1, output: expect.stringContaining('localstack:down') });
    expect(readCommandLines().at(-1)).toMatch(/ ps /);
  });
});

test.skipIf(skipBrowser)('the console and the reference work under a prefix that the function never sees', async () => {
  await using browser = await launchBrowser();
  const base = `${endpoint}${PREFIX}/`;
  const openPage = async (url: string, expectedText: string) => {
    const page = await browser.newPage();
    await page.goto(url);
    await page.getByText(expectedText).first().waitFor({ state: 'attached' });
    expect(await page.evaluate('document.baseURI')).toBe(base);
    return page;
  };
  await openPage(`${base}docs`, `TOLLGATE_URL=${base.slice(0, -1)}`);
  await openPage(`${endpoint}${PREFIX}#key=${stack.adminKey}`, 'Drop files');
  const page = await openPage(`${base}#key=${stack.adminKey}`, 'Drop files');
  const chooser = page.waitForEvent('filechooser');
  await page.getByRole('button', { name: 'Choose files' }).click();
  await (await chooser).setFiles({ name: 'a.txt', mimeType: 'text/plain', buffer: Buffer.from('a') });
  await page.getByRole('button', { name: 'Upload 1 file' }).click();
  await page.getByText('1 of 1 uploaded').waitFor();
});
