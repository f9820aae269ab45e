import type { TransferOptions } from '../../upload/context.ts';

export interface DownloadOptions extends Omit<TransferOptions, 'pauseController'> {
  /** Created if it is missing. Nothing in it is overwritten. */
  directory: string;
  /** Saves the results instead of the inputs. */
  results?: boolean;
  /** Maximum concurrent GETs. @default 16 */
  connections?: number;
  /** Maximum retries of each request. @default 12 for the store, and the client's `retries` for the API */
  retries?: number;
}

export interface DownloadedFile {
  id: string;
  /** As the customer gave it. The name on disk differs if another file has it, as in `scan (2).stl`. */
  name: string;
  size: number;
  slot?: string;
  /** Absolute. */
  path: string;
}
