import { once } from 'node:events';
import { readdirSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { generateBytes, listSentParts, PART_BYTES, useStack } from '../client/fixture.ts';
import { claimInspection } from '../client/inspector.ts';
import { createSubmissionHelpers } from '../client/submission-fixture.ts';
import { hashSha256 } from '../support/bytes.ts';
import { runCliIn } from './run-cli.ts';
import { runCli, spawnCli } from './upload-command.ts';

const harness = useStack();
const { holdRequest, expectStatuses } = createSubmissionHelpers(harness);
const runUpload = (...args: string[]) => runCli(harness, ['upload', ...args]);
const spawnUpload = (...args: string[]) => spawnCli(harness, ['upload', ...args]);
const parseFileNames = (stdout: string) => JSON.parse(stdout).files.map(({ name }) => name);

test('uploads files and directories, except OS metadata files and local keys', async () => {
  const names = ['case/day 1/a.jpg', 'case/상악.stl', 'a=b.txt', '._named'];
  const ignoredNames = [
    'case/.DS_Store',
    'case/day 1/Thumbs.db',
    'case/Desktop.ini',
    'case/day 1/._a.jpg',
    'case/Icon\r',
  ];
  const keys = ['case/.tollgate/dev.json', 'case/.tollgate-keys/Tollgate.env'];
  for (const name of [...names, ...keys, ...ignoredNames]) harness.writeFile(name, name);
  symlinkSync('..', join(harness.directory, 'case/day 1/loop'));
  const paths = ['./case/', 'a=b.txt', 'a=b.txt', '._named', 'case/.tollgate-keys'];
  const { code, stdout, stderr } = await spawnUpload(...paths, '--json', '--metadata', '{"case":7}');
  expect([code, parseFileNames(stdout)]).toEqual([0, names]);
  expect(JSON.parse(stdout)).toMatchObject({ status: 'PROCESSING', metadata: { case: 7 } });
  expect(stderr).toMatch(/^Created order \w+\n(\d+%, .+\n)+$/);
  expect(await harness.getStoredHashes(JSON.parse(stdout).id)).toEqual(names.map(hashSha256));
});

test('--content-type declares the type of a file with no extension', async () => {
  const { stdout } = await runUpload(
    harness.writeFile('00017', 'slice'),
    '--content-type',
    'application/dicom',
    '--json',
  );
  expect(JSON.parse(stdout).files).toMatchObject([{ name: '00017', contentType: 'application/dicom' }]);
});

test.runIf(process.platform === 'linux')('a name that is not UTF-8 is reported as such', async () => {
  const directory = dirname(harness.writeFile('latin-1/a.stl', 'a'));
  writeFileSync(Buffer.from(join(directory, 'über.stl'), 'latin1'), 'b');
  const { code, stderr } = await runUpload(directory);
  expect([code > 0, stderr]).toEqual([true, expect.stringMatching(/\ufffdber\.stl: its name is not UTF-8/)]);
});

test('a name of 100 CJK characters is kept, and shortened by a download', async () => {
  const name = `${'模'.repeat(100)}.stl`;
  const { id, files } = await harness.createClient().submit({ files: [{ name, data: Buffer.from('solid') }] });
  expect(files[0].name).toBe(name);
  expect((await runCli(harness, ['download', id, '-o', 'long-name'])).code).toBe(0);
  expect(readdirSync(join(harness.directory, 'long-name'))).toEqual([`${'模'.repeat(83)}.stl`]);
});

test('the API and the store are reached through HTTP_PROXY, with a User-Agent', async () => {
  const requests = [];
  await using proxy = createServer((incoming, outgoing) => {
    const { method, url, headers } = incoming;
    requests.push([method, headers['user-agent']]);
    const forward = (response) => response.pipe(outgoing.writeHead(response.statusCode, response.headers));
    incoming.pipe(request(url, { method, headers }, forward));
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const env = {
    TOLLGATE_URL: harness.proxy.url,
    TOLLGATE_KEY: harness.key,
    HTTP_PROXY: `http://127.0.0.1:${proxy.address().port}`,
  };
  expect((await runCliIn(harness.directory, ['upload', harness.writeFile('proxied.stl', 'a')], env)).code).toBe(0);
  expect(requests).toEqual(['POST', 'PUT', 'POST'].map((method) => [method, expect.stringMatching(/^tollgate\/\d/)]));
});

test('slot=path fills a slot', async () => {
  const { stdout } = await runUpload(
    '--kind',
    'scan',
    `upper=${harness.writeFile('U.STL', 'u')}`,
    `lower=${harness.writeFile('l.stl', 'l')}`,
  );
  expect(stdout).toMatch(/^\w+ PROCESSING: 2 files, 2 B, 3 credits charged\n$/);
});

test('a kind that accepts only images and video accepts a .jpg and a .mkv', async () => {
  const paths = [harness.writeFile('a.JPG', 'a'), harness.writeFile('film.mkv', 'b')];
  const { stdout, stderr } = await runUpload('--kind', 'media', ...paths, '--json', '--no-confirm');
  expect(stderr).not.toContain('error');
  const files = [{ contentType: 'image/jpeg' }, { contentType: 'video/x-matroska' }];
  expect(JSON.parse(stdout)).toMatchObject({ status: 'WAITING', files });
});

test("without variables it uses the local stack's demo key", async () => {
  harness.writeFile(
    '.tollgate/dev.json',
    JSON.stringify({ url: harness.stack.url, demoKey: harness.key, adminKey: 'unused' }),
  );
  await runCli(harness, ['upload', harness.writeFile('a', 'a')], { TOLLGATE_URL: '', TOLLGATE_KEY: '' });
  await harness.expectOneOrderChargedOnce();
});

test.each([
  ['SIGKILL', null],
  ['SIGINT', 130],
] as const)('after %s, running it again sends only what is missing', async (signal, code) => {
  const data = generateBytes(PART_BYTES + 1);
  const first = spawnUpload(harness.writeFile('big.bin', data));
  await harness.stallParts(2);
  first.kill(signal);
  expect((await first).code).toBe(code);
  harness.proxy.reset();
  const { stdout, stderr } = await runUpload('big.bin', '--json');
  expect([stderr.split(' ')[0], listSentParts(harness.proxy)]).toEqual(['Resuming', [2]]);
  expect(await harness.getStoredHashes(JSON.parse(stdout).id)).toEqual([hashSha256(data)]);
  expect(readdirSync(join(harness.directory, '.state/tollgate/uploads'))).toEqual([]);
  await harness.expectOneOrderChargedOnce();
});

test('after a 402, a rerun with reordered and touched files and without --auto-confirm pays for the same order', async () => {
  await harness.addCredits(-10);
  const paths = [harness.writeFile('a', 'a'), harness.writeFile('b', 'b')];
  expect(await runUpload(...paths, '--auto-confirm')).toMatchObject({
    code: 4,
    stderr: expect.stringContaining('Add credit'),
  });
  utimesSync(paths[0], 1, 1);
  await harness.addCredits(5);
  expect((await runUpload('b', 'a')).code).toBe(0);
  await harness.expectOneOrderChargedOnce();
});

test('a corrected file cancels the unpaid order, and a paid one needs --ignore-paid-order', async () => {
  await harness.addCredits(-10);
  await runUpload(harness.writeFile('a', 'first'), '--auto-confirm');
  expect((await runUpload(harness.writeFile('a', 'second'), '--auto-confirm')).stderr).toContain(
    'Cancelled unpaid order',
  );
  await harness.addCredits(5);
  await expectStatuses('CANCELLED', 'PROCESSING');
  const [{ id }] = await harness.listOrders();
  const advice = expect.stringContaining(`--ignore-paid-order ${id}`);
  expect(await runUpload(harness.writeFile('a', 'third'))).toMatchObject({ code: 1, stderr: advice });
  expect((await runUpload('a', '--ignore-paid-order', id)).code).toBe(0);
  await expectStatuses('CANCELLED', 'PROCESSING', 'PROCESSING');
});

test("another process's order is not cancelled while it runs, and replaced once it has been killed", async () => {
  const confirmation = holdRequest('confirmOrder');
  const first = spawnUpload(harness.writeFile('shared', 's'), harness.writeFile('a', 'a'));
  await confirmation.arrived;
  await runUpload('shared', harness.writeFile('b', 'b'));
  await expectStatuses('WAITING', 'PROCESSING');
  first.kill('SIGKILL');
  await first;
  await runUpload('shared', harness.writeFile('a', 'corrected'));
  await expectStatuses('CANCELLED', 'PROCESSING', 'PROCESSING');
});

test('Ctrl-C after the charge prints the confirmed order', async () => {
  const confirmation = holdRequest('confirmOrder');
  const running = spawnUpload(harness.writeFile('a', 'a'));
  await confirmation.arrived;
  await harness.createClient().confirmOrder((await harness.listOrders())[0].id);
  running.kill('SIGINT');
  const [stdout, stderr] = ['1 credit charged', 'too late'].map((text) => expect.stringContaining(text));
  expect(await running).toEqual({ code: 0, stdout, stderr });
});

test('an inspected order reports its wait, its rejected file and its price, and needs --max-price', async () => {
  const args = ['--kind', 'inspected', harness.writeFile('good.wav', 'good'), harness.writeFile('bad.wav', 'bad')];
  const rejectedRun = runUpload(...args);
  const inspection = await claimInspection(harness.admin, harness.accountId);
  await inspection.reportProgress(0.29, 'Decoding');
  await harness.waitForNextResponse('confirmOrder');
  await inspection.reject({ 'bad.wav': 'Not a WAV file' });
  expect(await rejectedRun).toMatchObject({
    code: 8,
    stderr: expect.stringMatching(/Waiting for the inspection: 29%, Decoding\n.*\nbad.wav: Not a WAV file\n/s),
  });

  harness.writeFile('bad.wav', 'repaired');
  const measuredRun = runUpload(...args);
  await (await claimInspection(harness.admin, harness.accountId)).pass(3);
  expect(await measuredRun).toMatchObject({
    code: 7,
    stderr: expect.stringMatching(/7 credits, for 3 × 2 per minute.*--max-price 7/s),
  });
  expect((await runUpload(...args, '--max-price', '7')).stdout).toContain(`${inspection.order.id} PROCESSING`);
  expect(harness.proxy.filterRequests('PUT')).toHaveLength(3);
});

test('on a terminal, a measured price is paid only after a yes', async () => {
  const args = ['upload', '--kind', 'inspected', harness.writeFile('a', 'a')];
  const answerPrompt = (text: string) => runCli(harness, args, {}, Readable.from([text]));
  const declined = answerPrompt('\n');
  await (await claimInspection(harness.admin, harness.accountId)).pass(3);
  expect(await declined).toMatchObject({ code: 7, stderr: expect.stringContaining('per minute. Pay it? [y/N]') });
  expect((await answerPrompt('')).code).toBe(7);
  expect(await answerPrompt(' Yes\r\n')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('7 credits charged'),
  });
});

test("--wait prints the job's progress, and exits 1 with the reason of a failure", async () => {
  const running = runUpload(harness.writeFile('a', 'a'), '--wait');
  await expectStatuses('PROCESSING');
  const [{ id }] = await harness.listOrders();
  const leaseToken = (await harness.admin.claimJob(id)).lease.token;
  await harness.admin.heartbeat(id, { leaseToken, progress: { fraction: 0.5, message: 'Slicing' } });
  await harness.waitForNextResponse('getOrder');
  await harness.admin.failOrder(id, { leaseToken, reason: 'Not a mesh' });
  expect(await running).toEqual({
    code: 1,
    stdout: `${id} FAILED: 1 file, 1 B, 1 credit charged, 1 refunded\n`,
    stderr: expect.stringContaining(`Progress: 50%, Slicing\nerror: Order ${id} is FAILED: Not a mesh\n`),
  });
  expect(await runCli(harness, ['orders', 'wait', id])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('FAILED'),
  });
});

test('a job that has failed already is shown as refunded', async () => {
  harness.proxy.rules.push(async ({ name }) => {
    if (name !== 'confirmOrder') return;
    const [{ id }] = await harness.listOrders();
    await harness.admin.confirmOrder(id);
    await harness.admin.failOrder(id);
  });
  expect((await runUpload(harness.writeFile('a', 'a'))).stdout).toMatch(
    /^\w+ FAILED: 1 file, 1 B, 1 credit charged, 1 refunded\n$/,
  );
  const [{ id }] = await harness.listOrders();
  expect((await runCli(harness, ['orders', 'show', id])).stdout).toMatch(/^charged +1\nrefunded +1$/m);
});

test('an admin is told to name the account', async () => {
  const outcome = await runCli(harness, ['upload', harness.writeFile('a', 'a')], {
    TOLLGATE_KEY: harness.stack.adminKey,
  });
  expect(outcome).toMatchObject({ code: 2, stderr: expect.stringContaining('--account') });
});

test('an unwritable state directory causes only a warning', async () => {
  const path = harness.writeFile('a', 'a');
  const outcome = await runCli(harness, ['upload', path], { XDG_STATE_HOME: path });
  expect(outcome).toMatchObject({ code: 0, stderr: expect.stringContaining('warning') });
});

test.each([
  ['a missing file', ['absent.stl'], {}, 2, 'Cannot read absent.stl'],
  ['an unknown kind', ['a', '--kind', 'nope'], {}, 2, 'kind'],
  ['a rejected file', ['--kind', 'scan', 'upper=a'], {}, 2, 'error: "a": its name must end in .stl\n'],
  ['a missing slot', ['--kind', 'scan', 'a'], {}, 2, 'as in slot=path'],
  ['too much metadata', ['a', '--metadata', `{"a":"${'x'.repeat(5000)}"}`], {}, 2, 'Shorten the JSON'],
  ['contradictory flags', ['a', '--no-confirm', '--auto-confirm'], {}, 2, 'Give either'],
  ['an unknown flag', ['a', '--nope'], {}, 2, '--help'],
  ['a name with an escape in it', ['\x1b[2Jb'], {}, 2, 'control character'],
  ['a wrong key', ['a'], { TOLLGATE_KEY: 'tg_wrong' }, 3, 'Check TOLLGATE_KEY'],
  ['a URL without a key', ['a'], { TOLLGATE_KEY: '' }, 2, 'TOLLGATE_KEY is not'],
  ['no server', ['a'], { TOLLGATE_KEY: '', TOLLGATE_URL: '' }, 2, 'tollgate dev'],
])('%s is explained', async (_, args, env, code, expectedText) => {
  for (const name of ['a', '\x1b[2Jb']) harness.writeFile(name, 'a');
  const outcome = await runCli(harness, ['upload', ...args], env);
  expect(outcome).toEqual({ code, stdout: '', stderr: expect.stringContaining(expectedText) });
  expect(outcome.stderr).not.toContain('\x1b');
});
