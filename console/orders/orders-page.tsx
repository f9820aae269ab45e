import type { VNode } from 'preact';
import { orderStatuses } from '../../contract/types/orders.ts';
import { routeParameters, setRouteParameters } from '../session/router.ts';
import { useSession } from '../session/session.ts';
import { useStore } from '../state/store.ts';
import { useLoad } from '../state/use-load.ts';
import { fetchNonEmptyPage } from '../ui/api-table.tsx';
import { Button } from '../ui/button.tsx';
import {
  DateRangeFields,
  isReversed,
  ReversedRangeNotice,
  readDateRange,
  toTimeRangeQuery,
} from '../ui/date-range.tsx';
import { Page } from '../ui/layout.tsx';
import { Segmented } from '../ui/segmented.tsx';
import { Notice } from '../ui/states.tsx';
import { OrderSearchBox, SearchResults } from './order-search.tsx';
import { type OrderFilter, OrderTable, POLL_MS } from './order-table.tsx';

const attentionFlags = ['expiryBlocked', 'inspectionStalled'] as const;

interface AttentionProps {
  flag: (typeof attentionFlags)[number];
  filter: OrderFilter;
  children: string;
}

/** Shown to an admin while any order has `flag`. */
function AttentionNotice({ flag, filter, children }: AttentionProps): VNode | null {
  const { api, caller } = useSession();
  const { data: firstPage } = useLoad(
    async (options) => {
      if (caller.role !== 'admin') return undefined;
      return fetchNonEmptyPage((query) => api.listOrders({ [flag]: true, files: false, ...query }), options);
    },
    [],
    () => POLL_MS,
  );
  if (!firstPage?.items.length) return null;
  const showButton = <Button onClick={() => setRouteParameters({ only: flag })}>Show them</Button>;
  return (
    <Notice tone="warning" action={!filter[flag] && showButton}>
      {children}
    </Notice>
  );
}

export function OrdersPage(): VNode {
  const parameters = useStore(routeParameters);
  const { search = '', only } = parameters;
  const range = readDateRange(parameters);
  const status = orderStatuses.find((candidate) => candidate === parameters.status);
  const flag = attentionFlags.find((candidate) => candidate === only);
  const filter: OrderFilter = { status, ...toTimeRangeQuery(range), ...(flag && { [flag]: true }) };
  const selectStatus = (selected: string): void =>
    setRouteParameters({
      ...parameters,
      status: selected === 'ALL' ? undefined : selected,
      only: undefined,
      page: undefined,
    });
  const results = search ? <SearchResults text={search} filter={filter} /> : <OrderTable filter={filter} />;
  return (
    <Page title="Orders" description="Newest first.">
      <AttentionNotice flag="expiryBlocked" filter={filter}>
        The stores show that some waiting orders were confirmed, as after a table restore. They do not expire. Open each
        one to confirm, waive or cancel it.
      </AttentionNotice>
      <AttentionNotice flag="inspectionStalled" filter={filter}>
        The inspection of some orders has stalled or failed, so they cannot be confirmed.
      </AttentionNotice>
      <Segmented
        label="Status"
        options={['ALL', ...orderStatuses]}
        value={flag ? undefined : (status ?? 'ALL')}
        onChange={selectStatus}
      />
      <div class="card flush">
        <div class="table-filter">
          <OrderSearchBox text={search} />
          <DateRangeFields range={range} />
        </div>
        {isReversed(range) ? <ReversedRangeNotice /> : results}
      </div>
    </Page>
  );
}
