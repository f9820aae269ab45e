import { existsSync, readFileSync } from 'node:fs';
import { SettingsError } from '../contract/schemas/settings.ts';
import type { SettingsInput } from '../contract/settings.ts';

const DEFAULT_SETTINGS_FILE = 'tollgate.json';

/** Parses `explicitPath`, or else the default file if it exists. The construct validates its content. */
export function loadSettingsFile(explicitPath?: string): SettingsInput {
  const path = explicitPath ?? DEFAULT_SETTINGS_FILE;
  if (explicitPath === undefined && !existsSync(path)) return {};
  try {
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path)));
  } catch (cause) {
    throw new SettingsError([`${path} cannot be read: ${(cause as Error).message}`]);
  }
}
