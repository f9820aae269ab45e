import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { CLI_FILE } from '../../localstack/embedded/runner/package-files.ts';
import { useStack } from '../client/fixture.ts';

const harness = useStack();

test('a closed stdout pipe is not an error', async () => {
  const { stack } = harness;
  const env = { ...process.env, TOLLGATE_URL: stack.url, TOLLGATE_KEY: stack.adminKey };
  const child = spawn(process.execPath, [CLI_FILE, 'accounts', 'show', 'demo'], { env });
  child.stdout.destroy();
  const [stderr, [exitCode]] = await Promise.all([text(child.stderr), once(child, 'exit')]);
  expect({ stderr, exitCode }).toEqual({ stderr: '', exitCode: 0 });
});
