import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { functions } from '../../contract/topology.ts';
import { resolvePackagePath } from '../../localstack/embedded/runner/package-files.ts';
import manifest from '../../package.json' with { type: 'json' };
import { createCaller, spawnProcess, waitUntil, waitUntilReady } from '../dev/helpers.ts';

const INSTALL_TIMEOUT_MS = 300_000;
const temporaryRoot = mkdtempSync(join(tmpdir(), 'tollgate-package-'));
const repository = join(temporaryRoot, 'repository');

/** Hides the variables of the enclosing npm script and vitest from a consumer's commands. */
const consumerEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(npm_(package|lifecycle|config_local_prefix)|VITEST)/.test(name)),
);

async function runCommand(cwd: string, command: string, args: string[], env = {}) {
  const running = promisify(execFile)(command, args, { cwd, env: { ...consumerEnv, ...env }, maxBuffer: Infinity });
  const { stdout } = await running.catch((error) => {
    throw new Error(`${error.message}${error.stdout}`);
  });
  return stdout;
}

const getConsumerDirectory = (name: string) => join(temporaryRoot, `with ${name}`);

function installInEmptyDirectory(name: string, specs: string[], npm = 'npm') {
  mkdirSync(getConsumerDirectory(name));
  writeFileSync(join(getConsumerDirectory(name), 'package.json'), '{}');
  return runCommand(getConsumerDirectory(name), npm, [
    'install',
    '--no-audit',
    '--no-fund',
    '--prefer-offline',
    ...specs,
  ]);
}

/** Consumer dependencies, installed once and symlinked into each consumer by the test that needs them. */
const TOOLS = ['aws-cdk-lib', 'constructs', 'vitest', 'typescript', '@types/node', '@uppy/core'] as const;

function addTools(cwd: string, paths: string[]) {
  for (const path of paths) {
    symlinkSync(join(getConsumerDirectory('tools'), 'node_modules', path), join(cwd, 'node_modules', path), 'junction');
  }
}

/** Commits a copy of the working tree, so that uncommitted changes are tested and dist/ is not modified. */
async function commitWorkingTree() {
  const listed = await runCommand(resolvePackagePath('.'), 'git', [
    'ls-files',
    '-z',
    '--cached',
    '--others',
    '--exclude-standard',
  ]);
  for (const path of listed.split('\0').filter((file) => file && existsSync(resolvePackagePath(file)))) {
    cpSync(resolvePackagePath(path), join(repository, path));
  }
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
  for (const args of [['init'], ['add', '.'], [...identity, 'commit', '-m', 'Copy']])
    await runCommand(repository, 'git', args);
}

async function packTarball() {
  symlinkSync(resolvePackagePath('node_modules'), join(repository, 'node_modules'), 'junction');
  await runCommand(repository, 'npm', ['pack', '--pack-destination', temporaryRoot]);
  return join(temporaryRoot, `${manifest.name}-${manifest.version}.tgz`);
}

/** With npm 12 and the documented flag. */
async function installFromGit() {
  const page = readFileSync(resolvePackagePath('docs/deployment.md'), 'utf8');
  const [, flag] = /^npm install (\S+) git\+/m.exec(page);
  await installInEmptyDirectory('npm 12', ['npm@12']);
  const npm = join(getConsumerDirectory('npm 12'), 'node_modules/.bin/npm');
  await installInEmptyDirectory('a git URL', [flag, `git+${pathToFileURL(repository)}`], npm);
}

beforeAll(async () => {
  await commitWorkingTree();
  const tools = TOOLS.map((name) => `${name}@${manifest.devDependencies[name]}`);
  await Promise.all([
    installFromGit(),
    installInEmptyDirectory('tools', tools),
    packTarball().then((tarball) => installInEmptyDirectory('npm pack', [tarball])),
  ]);
}, INSTALL_TIMEOUT_MS);

afterAll(() => rmSync(temporaryRoot, { recursive: true, force: true }));

describe.each(['npm pack', 'a git URL'])('installed from %s', (origin) => {
  const cwd = getConsumerDirectory(origin);
  const isInstalled = (name: string) => existsSync(join(cwd, 'node_modules', name));
  const tollgate = join(cwd, 'node_modules/.bin/tollgate');
  const getToolPath = (name: string) => join(getConsumerDirectory('tools'), 'node_modules/.bin', name);

  beforeAll(() => cpSync(join(import.meta.dirname, 'consumer'), cwd, { recursive: true }));

  test('it installs neither optional peers nor bundled dependencies', () => {
    expect(['aws-cdk-lib', 'constructs', '@uppy', '@aws-sdk', 'zod', 'hono'].filter(isInstalled)).toEqual([]);
  });

  test('tollgate dev and tollgate upload confirm and replicate an order', async () => {
    const { url, demoKey } = await waitUntilReady(
      spawnProcess(tollgate, ['dev', '--port', '0'], cwd),
      join(cwd, '.tollgate'),
    );
    const order = JSON.parse(await runCommand(cwd, tollgate, ['upload', 'app.mjs', '--json']));
    expect(order.status).toBe('PROCESSING');
    const getJson = async (path: string) => (await createCaller(url, demoKey)('GET', path)).body;
    expect((await getJson('/v1/accounts/demo')).balance).toBe(999);
    expect((await getJson('/openapi.json')).paths).toHaveProperty('/v1/orders');
    await waitUntil(async () =>
      expect((await getJson(`/v1/orders/${order.id}`)).files[0].replication.status).toBe('REPLICATED'),
    );
    const copy = await getJson(`/v1/orders/${order.id}/files/${order.files[0].id}/download?prefer=replica`);
    expect(copy.source).toBe('replica');
    expect(await (await fetch(copy.url)).text()).toBe(readFileSync(join(cwd, 'app.mjs'), 'utf8'));
  });

  test('the construct synthesizes without esbuild or Docker', async () => {
    addTools(cwd, ['aws-cdk-lib', 'constructs']);
    expect(isInstalled('esbuild')).toBe(false);
    await runCommand(cwd, process.execPath, ['app.mjs'], { PATH: '' });
    const { Resources } = JSON.parse(readFileSync(join(cwd, 'cdk.out/Consumer.template.json'), 'utf8'));
    const runtimes = Object.values<{ Properties?: { Runtime?: string } }>(Resources).map(
      (resource) => resource.Properties?.Runtime,
    );
    expect(runtimes.filter((runtime) => runtime === 'nodejs26.x').length).toBeGreaterThanOrEqual(
      Object.keys(functions).length,
    );
  });

  test("/testing starts a stack inside the consumer's vitest", async () => {
    addTools(cwd, ['vitest', '@types', '@uppy']);
    await runCommand(cwd, getToolPath('vitest'), ['run', '--reporter=json', '--outputFile=report.json']);
    const report = JSON.parse(readFileSync(join(cwd, 'report.json'), 'utf8'));
    expect(report).toMatchObject({ success: true, numPassedTests: 1 });
  });

  const runTypeCheck = (flags: string) =>
    runCommand(cwd, getToolPath('tsc'), `--noEmit --strict --listFiles ${flags}`.split(' '));

  test.each([
    ['Node', '--module nodenext --types node', 'client/node/index.d.ts'],
    ['a bundler', '--module preserve', 'client/index.d.ts'],
  ])("the client's types resolve for %s, and reach neither zod, hono nor the AWS SDK", async (_, flags, entry) => {
    const files = await runTypeCheck(`${flags} client-types.mts`);
    expect(files).toContain(`tollgate-uploads/dist/types/${entry}`);
    expect(files).not.toMatch(/node_modules\/(zod|hono|@aws-sdk|@smithy)\//);
  });

  test('the other types resolve', async () => {
    expect(await runTypeCheck('--module nodenext --types node other-types.mts')).toContain(
      'dist/types/client/uppy.d.ts',
    );
  });
});
