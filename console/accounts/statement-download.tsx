import type { VNode } from 'preact';
import { formatNumber } from '../../client/format.ts';
import type { LedgerEntry } from '../../client/index.ts';
import { streamStatementCsv } from '../../client/statement.ts';
import { limits } from '../../contract/limits.ts';
import { useSession } from '../session/session.ts';
import { type DateRange, toTimeRangeQuery } from '../ui/date-range.tsx';
import { ExportButton, type SetStatus, saveBlob } from '../ui/export-button.tsx';

const BLOB_PART_CHARS = 256 * 1024;
/** Per page. Higher than the session's, because one failed page discards the whole download. */
const RETRIES = 8;

/** Buffers at most one part on the JavaScript heap. The browser stores the Blobs, and may page them to disk. */
async function collectBlob(chunks: AsyncIterable<string>, type: string): Promise<Blob> {
  const parts: Blob[] = [];
  let buffer = '';
  for await (const chunk of chunks) {
    buffer += chunk;
    if (buffer.length < BLOB_PART_CHARS) continue;
    parts.push(new Blob([buffer]));
    buffer = '';
  }
  return new Blob([...parts, buffer], { type });
}

function buildFileName(accountId: string, { from, to }: DateRange): string {
  return `${['statement', accountId, from && `from-${from}`, to && `to-${to}`].filter(Boolean).join('-')}.csv`;
}

interface Props {
  accountId: string;
  range: DateRange;
  disabled: boolean;
}

export function StatementDownload({ accountId, range, disabled }: Props): VNode {
  const { api } = useSession();

  async function* readEntries(signal: AbortSignal, setStatus: SetStatus): AsyncGenerator<LedgerEntry> {
    const query = { ...toTimeRangeQuery(range), limit: limits.pageItems, retries: RETRIES, signal };
    let readCount = 0;
    for await (const entry of api.paginate('listLedger', accountId, query)) {
      if (++readCount % limits.pageItems === 0) setStatus(`${formatNumber(readCount)} entries read`);
      yield entry;
    }
  }
  const saveStatement = async (signal: AbortSignal, setStatus: SetStatus): Promise<void> => {
    const blob = await collectBlob(streamStatementCsv(readEntries(signal, setStatus)), 'text/csv');
    saveBlob(blob, buildFileName(accountId, range));
  };
  return (
    <ExportButton subject="statement" disabled={disabled} save={saveStatement}>
      Download statement
    </ExportButton>
  );
}
