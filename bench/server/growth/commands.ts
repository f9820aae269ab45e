import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdir, mkdtemp, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { CLI_FILE } from '../../../localstack/embedded/runner/package-files.ts';
import { declareFiles } from '../harness.ts';
import { FILE_CONTENT, type MeasureStep, type SeededStack } from './seeded-stack.ts';

type Run = (command: string, ...args: string[]) => Promise<{ id: string }>;

async function runAccountCommands({ customer }: SeededStack, run: Run): Promise<void> {
  for (const command of ['accounts list', 'keys list', 'orders list', 'replication list']) await run(command, '--all');
  for (const command of ['accounts show', 'accounts set']) await run(command, customer.id);
  await run('credits add', customer.id, '1');
  await run('credits ledger', customer.id, '--all');
  await run('credits ledger --csv', customer.id);
  await run('keys revoke', (await run('keys create', 'worker')).id);
  await run('audit');
  await run('accounts erase', (await run('accounts create', `erased-${randomUUID()}`)).id, '--yes');
}

async function runOrderCommands({ customer, size, createStoredOrder }: SeededStack, run: Run): Promise<void> {
  const waiting = await customer.call('createOrder', { files: declareFiles(size, FILE_CONTENT) });
  for (const verb of ['token', 'waive', 'cancel', 'delete']) await run(`orders ${verb}`, waiting.id);
  const { id } = await createStoredOrder();
  for (const verb of ['confirm', 'show', 'complete']) await run(`orders ${verb}`, id);
  await run('orders refund', id, '1');
  await run('download', id);
  await run('replication retry', id);
}

async function runOperatorCommands({ webhook, admin }: SeededStack, run: Run): Promise<void> {
  const { id } = await run('webhooks add', webhook.url);
  await run('webhooks list');
  for (const verb of ['rotate', 'remove']) await run(`webhooks ${verb}`, id);
  await run('webhooks deliveries', webhook.id, '--all');
  await run('webhooks replay', webhook.id, (await admin.call('listDeliveries', webhook.id)).items[0].id);
  for (const command of ['replication status', 'verify', 'verify --deep', 'doctor']) await run(command);
  await run('retention apply', '--yes');
  await run('recover', 'rescued');
}

export async function runEveryCommand(
  seeded: SeededStack,
  measureStep: MeasureStep,
  parentDirectory: string,
): Promise<void> {
  const cwd = await mkdtemp(join(parentDirectory, 'cli-'));
  await symlink(seeded.stack.dataDir, join(cwd, '.tollgate'));
  const env = { XDG_STATE_HOME: cwd, AWS_EC2_METADATA_DISABLED: 'true' };
  const run: Run = async (command, ...args) => {
    const isJson = !command.endsWith('--csv');
    const line = [CLI_FILE, ...command.split(' '), ...args, ...(isJson ? ['--json'] : [])];
    const { stdout } = await measureStep(`tollgate ${command}`, () =>
      promisify(execFile)(process.execPath, line, { cwd, env }),
    );
    return JSON.parse((isJson && stdout) || '{}');
  };
  for (const scenario of [runAccountCommands, runOperatorCommands, runOrderCommands]) await scenario(seeded, run);
  await mkdir(join(cwd, 'scans'));
  for (let file = 0; file < seeded.size; file++) await writeFile(join(cwd, 'scans', `${file}.stl`), FILE_CONTENT);
  await run('orders fail', (await run('upload', 'scans')).id);
}
