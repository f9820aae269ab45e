import { type RowKey, rowKeys } from '../../contract/table.ts';

/** The continuation of a request to retry every FAILED file, which `sweep` processes. */
export interface RetryAllRow extends RowKey {
  /** Empty for the first page. */
  cursor: string;
}

export const RETRY_ALL_KEY: RowKey = rowKeys.replica('RETRY_ALL');
