import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync } from 'node:fs';
import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, test, vi } from 'vitest';
import { type Order, Tollgate, type WorkLogEntry, type WorkOptions } from '../../client/node/index.ts';
import { CLI_FILE } from '../../localstack/embedded/runner/package-files.ts';
import { startFaultProxy } from '../support/fault-proxy.ts';
import { type Stack, startTestStack } from '../support/stack.ts';

export const waitUntil = <Result>(check: () => Result | Promise<Result>) =>
  vi.waitUntil(check, { timeout: 50_000, interval: 100 });

export const waitForAbort = (signal: AbortSignal) => signal.aborted || once(signal, 'abort');

export const buildProblem = (status: number, code: string) => ({
  status,
  body: JSON.stringify({ code, detail: `Injected ${code}` }),
});

/** An order of 5 units costs 6 credits. */
const DEFAULT_KIND = { price: 1, pricePerUnit: 1, unit: 'page', retryDelaySeconds: 1 };

async function createFixture(stack: Stack, key: string, kind: string, resources: AsyncDisposableStack) {
  const admin = new Tollgate({ url: stack.url, key: stack.adminKey });
  const customer = new Tollgate({ url: stack.url, key: stack.demoKey });
  const proxy = resources.adopt(await startFaultProxy(stack), ({ close }) => close());
  const { path: directory } = resources.use(await mkdtempDisposable(join(tmpdir(), 'tollgate-worker-')));
  const temporaryDirectory = join(directory, 'tmp');
  mkdirSync(temporaryDirectory);
  const logs: WorkLogEntry[] = [];
  const workerOptions = { temporaryDirectory, onLog: (entry) => logs.push(entry) };

  return {
    ...{ stack, admin, customer, proxy, key, kind, directory, logs, workerOptions, resources },
    listTemporaryFiles: () => readdirSync(temporaryDirectory),
    waitForLog: (pattern: RegExp) => waitUntil(() => logs.find(({ message }) => pattern.test(message))),

    submitOrder(texts: [name: string, text: string][] = [['a.txt', 'a']], options = {}) {
      const files = texts.map(([name, text]) => ({ name, data: Buffer.from(text) }));
      return customer.submit({ kind, units: 5, files, ...options });
    },

    /** Resolves to the operator's view of the order. */
    waitForOrder: (id: string, isExpected: (order: Order) => unknown = ({ endedAt }) => endedAt) =>
      waitUntil(async () => {
        const order = await admin.getOrder(id);
        return isExpected(order) ? order : undefined;
      }),

    async readResults(id: string) {
      const { items } = await customer.listDownloads(id);
      const results = items.filter(({ set }) => set === 'results');
      return Object.fromEntries(
        await Promise.all(results.map(async ({ name, url }) => [name, await (await fetch(url)).text()])),
      );
    },

    startWorker(options: WorkOptions) {
      const [shutdown, release] = [new AbortController(), new AbortController()];
      const signals = { signal: shutdown.signal, releaseSignal: release.signal };
      const tollgate = new Tollgate({ url: proxy.url, key });
      const finished = tollgate.work({ kinds: [kind], ...signals, ...workerOptions, ...options });
      const stopWith = (controller: AbortController) => {
        controller.abort();
        return finished;
      };
      resources.defer(() => stopWith(release).catch(() => undefined));
      return { finished, stop: () => stopWith(shutdown), release: () => stopWith(release) };
    },

    /** Runs the built `tollgate work` in `directory`. */
    startCli(args: string[], env = {}) {
      const child = spawn(process.execPath, [CLI_FILE, 'work', '--kind', kind, ...args], {
        cwd: directory,
        env: { PATH: process.env.PATH, TMPDIR: temporaryDirectory, TOLLGATE_URL: proxy.url, TOLLGATE_KEY: key, ...env },
        stdio: ['ignore', 'ignore', 'pipe'],
      });
      const cli = { stderr: '', kill: child.kill.bind(child), exitCode: once(child, 'close').then(([code]) => code) };
      child.stderr.setEncoding('utf8').on('data', (text) => {
        cli.stderr += text;
      });
      resources.defer(async () => void (child.kill('SIGKILL') && (await cli.exitCode)));
      return cli;
    },
  };
}

export type Fixture = Awaited<ReturnType<typeof createFixture>>;

/** Starts one stack for the file. Returns a `test` that gives each test a kind, a fault proxy and a directory. */
export function useWorkerStack() {
  const kinds: Record<string, object> = {};
  let stack: Stack;
  let key: string;
  beforeAll(async () => {
    stack = await startTestStack({ settings: { kinds, sweepSeconds: 2 } });
    const admin = new Tollgate({ url: stack.url, key: stack.adminKey });
    await admin.addCredits('demo', { amount: 10_000 });
    ({ key } = await admin.createKey({ role: 'worker' }));
  });
  afterAll(() => stack?.stop());

  return (title: string, run: (fixture: Fixture) => Promise<void>, kindSettings = {}) => {
    const kind = `kind-${Object.keys(kinds).length}`;
    kinds[kind] = { ...DEFAULT_KIND, ...kindSettings };
    test(title, async () => {
      await using resources = new AsyncDisposableStack();
      await run(await createFixture(stack, key, kind, resources));
    });
  };
}

export type WorkerTest = ReturnType<typeof useWorkerStack>;
