import type { VNode } from 'preact';
import type { Page } from '../../client/index.ts';
import { routeParameters, setRouteParameters } from '../session/router.ts';
import { DEFAULT_POLL_MS } from '../state/refresh.ts';
import { useStore } from '../state/store.ts';
import { useLoad } from '../state/use-load.ts';
import { Async } from './states.tsx';
import { Pager, Table, type TableProps } from './table.tsx';

interface Query {
  signal: AbortSignal;
  cursor?: string;
}

interface Props<Row> extends TableProps<Row> {
  fetchPage(query: Query): Promise<Page<Row>>;
  empty: VNode;
  /** `false` for a query that is too costly to repeat. */
  pollMs?: number | false;
  /** The route parameter that holds the cursors. Each table of a page needs its own. */
  pageParameter?: string;
}

/** The API may return an empty page that has a cursor. */
export async function fetchNonEmptyPage<Row>(fetchPage: Props<Row>['fetchPage'], query: Query): Promise<Page<Row>> {
  const page = await fetchPage(query);
  return page.items.length === 0 && page.cursor
    ? fetchNonEmptyPage(fetchPage, { ...query, cursor: page.cursor })
    : page;
}

/** A paginated table for a list route. When `fetchPage` sends a different query, change `key` and clear the page. */
export function ApiTable<Row>({
  fetchPage,
  empty,
  pollMs = DEFAULT_POLL_MS,
  pageParameter = 'page',
  ...table
}: Props<Row>): VNode {
  const parameters = useStore(routeParameters);
  // Cursors are base64url, so none has a dot.
  const cursors = parameters[pageParameter]?.split('.') ?? [];
  const setCursors = (next: string[]): void => setRouteParameters({ ...parameters, [pageParameter]: next.join('.') });
  const loaded = useLoad(
    ({ signal }) => fetchNonEmptyPage(fetchPage, { signal, cursor: cursors.at(-1) }),
    [cursors.at(-1)],
    () => pollMs || undefined,
  );
  const cursor = loaded.data?.cursor;
  return (
    <>
      <Async loaded={loaded}>{({ items }) => (items.length > 0 ? <Table {...table} rows={items} /> : empty)}</Async>
      <Pager
        label={`Page ${cursors.length + 1}`}
        onPrevious={cursors.length > 0 ? () => setCursors(cursors.slice(0, -1)) : undefined}
        onNext={cursor ? () => setCursors([...cursors, cursor]) : undefined}
      />
    </>
  );
}
