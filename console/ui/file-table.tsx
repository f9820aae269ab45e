import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { formatBytes, formatNumber } from '../../client/format.ts';
import { Empty } from './states.tsx';
import { type Column, Pager, Table, type TableProps } from './table.tsx';

interface FileRow {
  name: string;
  size: number;
  slot?: string;
}

/** Small enough to render ten times a second during an upload. */
const PAGE_ROWS = 50;

const normalizeForSearch = (text: string): string => text.normalize().toLowerCase();

interface Props<Row> extends TableProps<Row> {
  files: Row[];
  /** Shown below the file's name. */
  getProblem?(file: Row): string | undefined;
}

function FileName({ file: { name, slot }, problem }: { file: FileRow; problem?: string }): VNode {
  return (
    <>
      <bdi>{name}</bdi> {slot && <span class="tag">{slot}</span>}
      {problem && (
        <small class="problem">
          <bdi>{problem}</bdi>
        </small>
      )}
    </>
  );
}

/** Renders name and size columns before `columns`. Adds pagination and search above `PAGE_ROWS` files. */
export function FileTable<Row extends FileRow>({ files, columns, getKey, getProblem }: Props<Row>): VNode {
  const leadingColumns: Column<Row>[] = [
    { title: 'Name', class: 'main', cell: (file) => <FileName file={file} problem={getProblem?.(file)} /> },
    { title: 'Size', class: 'number secondary', cell: ({ size }) => formatBytes(size) },
  ];
  const [{ search, page }, setView] = useState({ search: '', page: 0 });
  const isPaginated = files.length > PAGE_ROWS;
  const query = isPaginated ? normalizeForSearch(search.trim()) : '';
  const matches = query ? files.filter(({ name }) => normalizeForSearch(name).includes(query)) : files;
  const lastPageIndex = Math.max(Math.ceil(matches.length / PAGE_ROWS) - 1, 0);
  const pageIndex = Math.min(page, lastPageIndex);
  const start = pageIndex * PAGE_ROWS;
  const rows = matches.slice(start, start + PAGE_ROWS);
  return (
    <>
      {isPaginated && (
        <div class="table-search">
          <input
            type="search"
            aria-label="Find a file"
            placeholder="Find a file"
            value={search}
            onInput={(event) => setView({ search: event.currentTarget.value, page: 0 })}
          />
        </div>
      )}
      {rows.length > 0 ? (
        <Table<Row> columns={[...leadingColumns, ...columns]} rows={rows} getKey={getKey} />
      ) : (
        <Empty icon="orders" title="No file has that in its name" />
      )}
      <Pager
        label={`${start + 1}–${formatNumber(start + rows.length)} of ${formatNumber(matches.length)}`}
        onPrevious={pageIndex > 0 ? () => setView({ search, page: pageIndex - 1 }) : undefined}
        onNext={pageIndex < lastPageIndex ? () => setView({ search, page: pageIndex + 1 }) : undefined}
      />
    </>
  );
}
