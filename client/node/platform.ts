import { hash } from 'node:crypto';
import { normalizeFileName, validateFileName } from '../../contract/file-names.ts';
import type { Platform } from '../client.ts';
import { TollgateError } from '../errors.ts';
import type { Source } from '../upload/source.ts';
import { sendText } from './http.ts';
import { nodeLocks } from './locks.ts';
import { openSource, type Uploadable } from './sources.ts';

/** Rejects an invalid name before any file is hashed. The browser client leaves that to the server, to stay small. */
async function openValidSource(input: Uploadable, index: number): Promise<Source> {
  const source = await openSource(input);
  const issue = validateFileName(normalizeFileName(source.name));
  if (!issue) return source;
  const message = `The name ${JSON.stringify(source.name)} ${issue}`;
  throw new TollgateError('invalid_input', message, { field: `files[${index}].name` });
}

export const nodePlatform: Platform<Uploadable> = {
  sendText,
  openSource: openValidSource,
  // Round-trip time limits each connection's throughput, so high bandwidth needs many connections.
  connections: 32,
  locks: nodeLocks,
  hashText: async (text) => hash('sha256', text),
};
