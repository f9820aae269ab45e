import { readFile } from 'node:fs/promises';
import { resolveSettings } from '../../../contract/schemas/settings.ts';
import type { Settings, SettingsInput } from '../../../contract/settings.ts';

function resolveLocalSettings(input: SettingsInput): Settings {
  return { ...resolveSettings(input), allowLoopbackWebhooks: input.allowLoopbackWebhooks ?? true };
}

export async function loadSettings(file?: string): Promise<Settings> {
  if (file === undefined) return resolveLocalSettings({});
  try {
    // Unlike readFile, TextDecoder drops a byte-order mark.
    return resolveLocalSettings(JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(await readFile(file))));
  } catch (cause) {
    const prefix = cause instanceof SyntaxError ? 'Not valid JSON. ' : '';
    throw new Error(`${file}: ${prefix}${(cause as Error).message}`, { cause });
  }
}
