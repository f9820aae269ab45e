import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { type Fixture, type WorkerTest, waitUntil } from './fixture.ts';

/** Each order's `script` input is the command, so that one worker process covers many cases. */
const RUN_SCRIPT_INPUT = ['--', 'sh', '-c', '. "$TOLLGATE_INPUT_DIRECTORY/script"'];

const submitScript = (fixture: Fixture, script: string, options = {}) =>
  fixture.submitOrder([['script', script]], options);

/** Resolves to the process ids that a script has written to `pids`. */
async function waitForPids({ directory }: Fixture, count: number) {
  const path = join(directory, 'pids');
  const readPids = () => (existsSync(path) ? readFileSync(path, 'utf8').split('\n').slice(0, -1) : []);
  await waitUntil(() => readPids().length === count);
  return readPids();
}

/** A zombie counts as exited, because a container may have no init process to reap it. */
function isRunning(pid: string) {
  try {
    return !execFileSync('ps', ['-o', 'stat=', '-p', pid], { encoding: 'utf8' }).startsWith('Z');
  } catch (error) {
    if (error.status !== 1) throw error;
    return false;
  }
}

export function defineCommandTests(test: WorkerTest) {
  test('passes names and arguments as data, hides the key, and uploads only regular files', async (fixture) => {
    const { directory, key } = fixture;
    const names = ['-y.wav', '$(touch injected).wav', 'day 1/상악.wav', '-y.wav'];
    const { id } = await fixture.submitOrder(names.map((name, index) => [name, `content ${index}`]));
    writeFileSync(join(directory, 'key-file'), key);
    const script = `
      out=$TOLLGATE_OUTPUT_DIRECTORY
      cp -R "$TOLLGATE_INPUT_DIRECTORY/." "$out"
      ln "$TOLLGATE_INPUT_DIRECTORY/-y.wav" "$out/linked-input"
      ln -s "$PWD/key-file" "$out/symbolic"; ln -s "$PWD" "$out/directory"; ln key-file "$out/hard"; mkfifo "$out/fifo"
      cp "$TOLLGATE_ORDER_FILE" order.json; env > environment; printf %s "$1" > argument
      sleep 600 & echo $! > pids
      echo '0.25 Starting' >> "$TOLLGATE_PROGRESS_FILE"; echo '.5 Half way' >> "$TOLLGATE_PROGRESS_FILE"
      until [ -e finish ]; do sleep 0.2; done
      chmod 500 "$out/day 1"
      echo '{"result": {"ok": true}, "units": 1}' > "$TOLLGATE_RESULT_FILE"`;
    const args = ['--lease-seconds', '6', '--', 'sh', '-c', script, 'sh', '$(id) *; --kind'];
    const cli = fixture.startCli(args, { AUTH_HEADER: `Bearer ${key}`, MODEL: 'large' });
    const { progress } = await fixture.waitForOrder(id, (order) => order.progress?.fraction === 0.5);
    expect(progress.message).toBe('Half way');
    await waitUntil(() => fixture.proxy.filterRequests('heartbeat').length > 1);
    writeFileSync(join(directory, 'finish'), '');

    expect(await fixture.waitForOrder(id)).toMatchObject({ attempt: 1, result: { ok: true }, usedUnits: 1 });
    const diskNames = [...names.slice(0, 3), '-y (2).wav'];
    expect(await fixture.readResults(id)).toEqual({
      ...Object.fromEntries(diskNames.map((name, index) => [name, `content ${index}`])),
      'linked-input': 'content 0',
    });
    const readText = (name: string) => readFileSync(join(directory, name), 'utf8');
    const [, inputDirectory] = /^TOLLGATE_INPUT_DIRECTORY=(.*)$/m.exec(readText('environment'));
    expect(JSON.parse(readText('order.json'))).toMatchObject({
      id,
      files: names.map((name, index) => ({ name, path: join(inputDirectory, diskNames[index]) })),
    });
    expect(readText('environment')).toContain('MODEL=large');
    expect(readText('environment') + readText('order.json')).not.toContain(key);
    expect([readText('argument'), existsSync(join(directory, 'injected'))]).toEqual(['$(id) *; --kind', false]);
    expect((await waitForPids(fixture, 1)).filter(isRunning)).toEqual([]);
    cli.kill('SIGTERM');
    expect([await cli.exitCode, fixture.listTemporaryFiles()]).toEqual([0, []]);
    expect(cli.stderr.match(/Skipped the output/g)).toHaveLength(4);
  });

  test(
    'retries other exits and signals, but not exit 65 or an invalid output',
    async (fixture) => {
      const writeResult = (json: string) => `echo '${json}' > "$TOLLGATE_RESULT_FILE"`;
      const out = '"$TOLLGATE_OUTPUT_DIRECTORY"';
      const cases: [script: string, attempt: number, diagnostics: RegExp, reason?: unknown][] = [
        [
          'seq 5000 >&2; echo internal >&2; exit 1',
          2,
          /5000\ninternal\nThe command exited with 1\.$/,
          expect.any(String),
        ],
        ['kill -KILL $$', 2, /killed by SIGKILL/, expect.any(String)],
        [`echo internal >&2; ${writeResult('{"reason": "No audio."}')}; exit 65`, 1, /internal/, 'No audio.'],
        [`echo internal >&2; ${writeResult('{')}; exit 65`, 1, /internal/],
        [writeResult('{"units": 1'), 1, /TOLLGATE_RESULT_FILE is not a valid JSON file/],
        [writeResult('{"files": ["key-file"]}'), 1, /unknown field 'files'/],
        ['mkfifo "$TOLLGATE_RESULT_FILE"', 1, /not a regular file/],
        [`rmdir ${out}; ln -s "$PWD" ${out}`, 1, /replaced with a link/],
        [`cd ${out}; touch $(seq 201)`, 1, /more than 200 files/],
      ];
      fixture.startCli(['--concurrency', '4', ...RUN_SCRIPT_INPUT]);
      const orders = [];
      for (const [script] of cases) orders.push(await submitScript(fixture, script));
      for (const [index, [, attempt, diagnostics, reason]] of cases.entries()) {
        const order = await fixture.waitForOrder(orders[index].id);
        expect(order).toMatchObject({ status: 'FAILED', refunded: 6, attempt });
        expect([order.diagnostics, order.reason]).toEqual([expect.stringMatching(diagnostics), reason]);
        expect(JSON.stringify(await fixture.customer.getOrder(order.id))).not.toContain('internal');
      }
      expect(fixture.proxy.filterRequests('addResults')).toEqual([]);
    },
    { maxAttempts: 2 },
  );

  test('kills the command and its descendants when the lease is lost', async (fixture) => {
    const script = `
      trap '' TERM; echo $$ >> pids
      sleep 600 & echo $! >> pids
      # As under timeout(1) and setsid(1), these are outside the command's process group.
      if [ -d /proc/self ]; then setsid sleep 600 & else sleep 600 & fi; echo $! >> pids
      wait`;
    const { id } = await submitScript(fixture, script);
    const cli = fixture.startCli(['--lease-seconds', '6', ...RUN_SCRIPT_INPUT]);
    const pids = await waitForPids(fixture, 3);
    expect(pids.filter(isRunning)).toEqual(pids);
    await fixture.admin.failOrder(id);
    await waitUntil(() => cli.stderr.includes('Lost the lease'));
    expect(pids.filter(isRunning)).toEqual([]);
  });

  test('lets a job finish after one signal, and releases the rest after a second', async (fixture) => {
    const finishing = await submitScript(fixture, 'echo $$ >> pids; until [ -e finish ]; do sleep 0.2; done');
    const endless = await submitScript(fixture, 'echo $$ >> pids; sleep 600');
    const cli = fixture.startCli(['--concurrency', '2', '--shutdown-seconds', '600', ...RUN_SCRIPT_INPUT]);
    const pids = await waitForPids(fixture, 2);
    cli.kill('SIGINT');
    await waitUntil(() => cli.stderr.includes('Shutting down'));
    writeFileSync(join(fixture.directory, 'finish'), '');
    expect(await fixture.waitForOrder(finishing.id)).toMatchObject({ status: 'COMPLETED' });
    cli.kill('SIGTERM');
    expect([await cli.exitCode, pids.filter(isRunning), fixture.listTemporaryFiles()]).toEqual([0, [], []]);
    expect(await fixture.admin.claimJob(endless.id)).toMatchObject({ order: { attempt: 1 } });
  });

  test('leaves no command or file behind after SIGKILL', async (fixture) => {
    await submitScript(fixture, 'sleep 600 & echo $! >> pids; echo 0 > "$TOLLGATE_PROGRESS_FILE"; wait');
    const cli = fixture.startCli(RUN_SCRIPT_INPUT);
    const [pid] = await waitForPids(fixture, 1);
    await waitUntil(() => fixture.proxy.filterRequests('heartbeat').length);
    cli.kill('SIGKILL');
    await waitUntil(() => fixture.listTemporaryFiles().length === 0);
    expect(isRunning(pid)).toBe(false);
  });

  test('exits 2 and spends no attempt if the command cannot be spawned', async (fixture) => {
    const { id } = await fixture.submitOrder();
    const absent = fixture.startCli(['--', 'absent-program']);
    expect([await absent.exitCode, fixture.proxy.requests]).toEqual([2, []]);
    writeFileSync(join(fixture.directory, 'program'), '#!/absent/interpreter\n', { mode: 0o755 });
    const cli = fixture.startCli(['--', './program']);
    expect([await cli.exitCode, cli.stderr]).toEqual([2, expect.stringContaining('Cannot run ./program')]);
    expect(await fixture.admin.claimJob(id)).toMatchObject({ order: { attempt: 1 } });
  });

  test(
    'inspects with --inspect',
    async (fixture) => {
      fixture.startCli(['--inspect', ...RUN_SCRIPT_INPUT]);
      const rejectFile = `printf '{"rejected": [{"fileId": "%s", "reason": "Too short."}]}' \\
        "$(sed 's/.*"files":\\[{"id":"\\([^"]*\\)".*/\\1/' "$TOLLGATE_ORDER_FILE")" > "$TOLLGATE_RESULT_FILE"`;
      const measure = `if [ "$TOLLGATE_TASK" = job ]; then units=1; else units=3; fi
        echo "{\\"units\\": $units}" > "$TOLLGATE_RESULT_FILE"`;
      for (const [script, reason] of [
        [rejectFile, 'Too short.'],
        ['exit 65', 'This file cannot be processed.'],
      ]) {
        const { id, files } = await submitScript(fixture, script, { confirm: false });
        const { inspection } = await fixture.waitForOrder(id, (order) => order.inspection.status === 'REJECTED');
        expect(inspection.rejected).toEqual([{ fileId: files[0].id, reason }]);
      }
      const { id } = await submitScript(fixture, measure);
      expect(await fixture.waitForOrder(id)).toMatchObject({ status: 'COMPLETED', charged: 4, usedUnits: 1 });
    },
    { inspect: true },
  );
}
