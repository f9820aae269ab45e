import { execFile } from 'node:child_process';
import { mkdtempDisposable, readFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { hasProgram } from '../support/servers.ts';
import { startTestStack } from '../support/stack.ts';

const skip = !(hasProgram('curl') && hasProgram('bash')) && !process.env.TOLLGATE_TEST_EVERYTHING;

test.skipIf(skip)('the curl walk-through runs as written, and prints the documented output', async () => {
  const page = await readFile(new URL('../../docs/api.md', import.meta.url), 'utf8');
  const section = page.split(/^## /m).find((text) => text.startsWith('With curl'));
  const script = [...section.matchAll(/```sh\n(.*?)```/gs)].map(([, block]) => block).join('');
  await using resources = new AsyncDisposableStack();
  const { path: cwd } = resources.use(await mkdtempDisposable(join(tmpdir(), 'tollgate-curl-')));
  const stack = await startTestStack({ dataDir: join(cwd, '.tollgate') });
  resources.defer(stack.stop);

  const { stdout } = await promisify(execFile)('bash', ['-euo', 'pipefail', '-c', script], { cwd });
  const expectedLines = [...script.matchAll(/^# prints: (.*)$/gm)].map(([, line]) => line);
  expect(expectedLines).toContain('PROCESSING');
  expect(stdout.trim().split('\n')).toEqual(expectedLines);
});
