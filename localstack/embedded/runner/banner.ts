import { join, relative, resolve } from 'node:path';
import { DEFAULT_DATA_DIRECTORY, DEV_FILE_NAME } from '../../../contract/dev-file.ts';
import { LOG_FILE_NAME } from './function-log.ts';
import { CLI_FILE, resolvePackagePath } from './package-files.ts';
import type { RunningStack } from './stack.ts';

function quoteShellWord(text: string): string {
  if (/^[\w./:@-]+$/.test(text)) return text;
  return process.platform === 'win32' ? `"${text}"` : `'${text.replaceAll("'", "'\\''")}'`;
}

/** Uses the CLI's path: where Tollgate is not installed, `npx` would download an unrelated package. */
function formatUploadCommand({ devFile, settings }: RunningStack, dataDir: string): string {
  const isDefaultDirectory = resolve(dataDir) === resolve(DEFAULT_DATA_DIRECTORY);
  const variables = isDefaultDirectory ? [] : [`TOLLGATE_URL=${devFile.url}`, `TOLLGATE_KEY=${devFile.demoKey}`];
  const kind = 'default' in settings.kinds ? [] : ['--kind', ...Object.keys(settings.kinds).slice(0, 1)];
  const words = ['node', relative('.', CLI_FILE), 'upload', relative('.', resolvePackagePath('package.json')), ...kind];
  return [...variables, ...words.map(quoteShellWord)].join(' ');
}

export function formatBanner(stack: RunningStack, dataDir: string): string {
  const { url, adminKey } = stack.devFile;
  return `
Tollgate is listening on ${url}

  Console  ${url}/#key=${adminKey}
  Keys     ${join(dataDir, DEV_FILE_NAME)}
  Logs     ${join(dataDir, LOG_FILE_NAME)}

Upload a file, from another terminal in this directory:

  ${formatUploadCommand(stack, dataDir)}

Press Ctrl-C to stop.`;
}
