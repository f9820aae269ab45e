import { closeSync, fstatSync, openSync, renameSync, writeSync } from 'node:fs';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { MiB } from '../../../contract/limits.ts';

export const LOG_FILE_NAME = 'functions.log';
const ERROR_LINE = /^\{"level":"(ERROR|CRITICAL)"/;

/** Writes the functions' output to a log file that rotates once, and echoes errors to stderr. */
export class FunctionLog {
  readonly #path: string;
  readonly #maxBytes: number;
  #descriptor: number | undefined;
  #sizeBytes: number;

  constructor(path: string, maxBytes: number = 10 * MiB) {
    this.#path = path;
    this.#maxBytes = maxBytes;
    this.#descriptor = openSync(path, 'a', 0o600);
    this.#sizeBytes = fstatSync(this.#descriptor).size;
  }

  captureOutput(source: string, output: Readable): void {
    createInterface({ input: output }).on('line', (line) => this.#write(source, line));
  }

  error(source: string, error: unknown): void {
    const { name, message, stack } = error instanceof Error ? error : new Error(String(error));
    const timestamp = new Date().toISOString();
    this.#write(source, JSON.stringify({ level: 'ERROR', message, timestamp, source, error: { name, stack } }));
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }

  #write(source: string, line: string): void {
    if (this.#descriptor === undefined) return;
    if (ERROR_LINE.test(line)) console.error(`${source}: ${line}`);
    if (this.#sizeBytes >= this.#maxBytes) {
      this.close();
      renameSync(this.#path, `${this.#path}.1`);
      this.#descriptor = openSync(this.#path, 'a', 0o600);
      this.#sizeBytes = 0;
    }
    this.#sizeBytes += writeSync(this.#descriptor, `${line}\n`);
  }
}
