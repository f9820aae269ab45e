import type { VNode } from 'preact';
import { formatBytes, formatCount, formatJobProgress, formatNumber } from '../../client/format.ts';
import type { QueryOf } from '../../contract/types/api.ts';
import type { Order } from '../../contract/types/orders.ts';
import { useSession } from '../session/session.ts';
import { ApiTable } from '../ui/api-table.tsx';
import { StatusBadge } from '../ui/badge.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, getId } from '../ui/table.tsx';
import { Time } from '../ui/time.tsx';
import { summarizeInspection } from './inspection.tsx';
import { AccountLink, OrderLink } from './links.tsx';
import { getFinalCost } from './price.tsx';

export type OrderFilter = Omit<QueryOf<'listOrders'>, 'cursor' | 'limit' | 'files'>;

export const POLL_MS = 5000;

function renderStatus(order: Order): VNode {
  const { status, progress } = order;
  return (
    <>
      <StatusBadge status={status} />
      <small>{summarizeInspection(order) ?? (progress && formatJobProgress({ fraction: progress.fraction }))}</small>
    </>
  );
}

function renderKind({ kind, units, usedUnits }: Order): VNode {
  return (
    <>
      {kind}
      {units !== undefined && (
        <small>
          {usedUnits !== undefined && `Used ${formatNumber(usedUnits)} of `}
          {formatCount(units, 'unit')}
        </small>
      )}
    </>
  );
}

function renderCost(order: Order): VNode | string {
  const { charged, refunded = 0 } = order;
  if (charged === undefined) return '–';
  return (
    <>
      {formatNumber(getFinalCost(order))}
      {refunded > 0 && (
        <>
          <small>{formatNumber(charged)} charged</small>
          <small>{formatNumber(refunded)} refunded</small>
        </>
      )}
    </>
  );
}

function renderDates({ createdAt, deleteAt }: Order): VNode {
  return (
    <>
      <Time at={createdAt} />
      {deleteAt && (
        <small>
          Kept until <Time at={deleteAt} />
        </small>
      )}
    </>
  );
}

function Account({ id }: { id: string }): VNode {
  return useSession().caller.role === 'admin' ? <AccountLink id={id} /> : <span>{id}</span>;
}

/** A narrow screen hides the columns for the account and the date, so this cell shows them instead. */
function renderOrder(order: Order, showsAccount: boolean): VNode {
  const { id, accountId, reference, firstFileName, fileCount, createdAt } = order;
  return (
    <>
      <OrderLink id={id} />
      {reference && <bdi class="file-line">{reference}</bdi>}
      {firstFileName && (
        <small>
          <bdi>{firstFileName}</bdi>
          {fileCount > 1 && ` and ${formatNumber(fileCount - 1)} more`}
        </small>
      )}
      {showsAccount && (
        <small class="narrow-only">
          <Account id={accountId} />
        </small>
      )}
      <small class="narrow-only">
        <Time at={createdAt} />
      </small>
    </>
  );
}

function listColumns(showsAccount: boolean): Column<Order>[] {
  const accountColumn: Column<Order> = {
    title: 'Account',
    class: 'secondary wrap',
    cell: ({ accountId }) => <Account id={accountId} />,
  };
  return [
    { title: 'Order', class: 'main', cell: (order) => renderOrder(order, showsAccount) },
    { title: 'Status', cell: renderStatus },
    ...(showsAccount ? [accountColumn] : []),
    { title: 'Kind', class: 'secondary', cell: renderKind },
    { title: 'Size', class: 'number secondary tertiary', cell: ({ totalBytes }) => formatBytes(totalBytes) },
    { title: 'Price', class: 'number secondary tertiary', cell: ({ price }) => formatNumber(price) },
    { title: 'Cost', class: 'number', cell: renderCost },
    { title: 'Opened', class: 'secondary', cell: renderDates },
  ];
}

export function NoMatches(): VNode {
  return (
    <Empty icon="orders" title="No orders match">
      Check the dates and the status. A reference or an account id must be entered whole.
    </Empty>
  );
}

export function OrderTable({ filter, pageParameter }: { filter: OrderFilter; pageParameter?: string }): VNode {
  const { status, accountId, reference, idPrefix, from, to } = filter;
  const { api, caller } = useSession();
  const noOrders = (
    <Empty icon="orders" title={status ? `No ${status.toLowerCase()} orders` : 'No orders yet'}>
      An order appears here as soon as its upload begins.
    </Empty>
  );
  return (
    <ApiTable
      key={JSON.stringify(filter)}
      fetchPage={(query) => api.listOrders({ ...filter, files: false, ...query })}
      columns={listColumns(!accountId && !caller.accountId)}
      getKey={getId}
      pollMs={idPrefix ? false : POLL_MS}
      pageParameter={pageParameter}
      empty={reference || idPrefix || from || to ? <NoMatches /> : noOrders}
    />
  );
}
