import { loadHasher, openBlob } from './browser/blob-source.ts';
import { fetchText } from './browser/fetch-text.ts';
import { localStorageStore } from './browser/local-storage.ts';
import { browserLocks } from './browser/locks.ts';
import { Client, type Platform, type TollgateOptions } from './client.ts';
import type { Uploadable } from './upload/source.ts';

export * from './exports.ts';
export type { Uploadable };

const platform: Platform<Uploadable> = {
  sendText: fetchText,
  openSource: openBlob,
  // The browsers' per-host connection limit for HTTP/1.1, which S3 uses.
  connections: 6,
  locks: browserLocks,
  // `crypto.subtle` is unavailable on pages served over plain HTTP.
  hashText: async (text) => (await loadHasher()).hashText(text),
};

/** @example const order = await new Tollgate({ url, key }).submit({ files: input.files }); */
export class Tollgate extends Client<Uploadable> {
  constructor(options: TollgateOptions) {
    // Tabs that share a store need Web Locks, which require a secure context. Any other page has its own store.
    const resumeStore = globalThis.isSecureContext ? localStorageStore : globalThis.document && new Map();
    super(options, { ...platform, resumeStore });
  }
}
