import type { VNode } from 'preact';
import { formatBytes, formatNumber } from '../../client/format.ts';
import { hasCode, type Order } from '../../client/index.ts';
import { buildRouteHref } from '../session/router.ts';
import { isOwner, useSession } from '../session/session.ts';
import { useLoad } from '../state/use-load.ts';
import { StatusBadge } from '../ui/badge.tsx';
import { abbreviateId, formatCredits, formatUnitPrice } from '../ui/format.ts';
import { Card, DescriptionList, Json, Page } from '../ui/layout.tsx';
import { Async, Empty } from '../ui/states.tsx';
import { Time } from '../ui/time.tsx';
import { Checkout } from './checkout.tsx';
import { Diagnostics } from './job-progress.tsx';
import { AccountLink } from './links.tsx';
import { OrderActions } from './order-actions.tsx';
import { OrderFiles, OrderResults } from './order-files.tsx';
import { OrderTokens } from './order-tokens.tsx';
import { getFinalCost } from './price.tsx';
import { StatusNotice } from './status-notice.tsx';
import { Timeline } from './timeline.tsx';
import { RefusedUploadNotice, UploadCard } from './upload-card.tsx';

const POLL_MS = 2000;
/** The customer is watching the page for the verdict. */
const INSPECTION_POLL_MS = 1000;
/** Each poll reads every file's row. */
const POLL_MS_PER_FILE = 4;

function getPollIntervalMs({ endedAt, files, results, inspection }: Order): number | undefined {
  const isCopying = [...files, ...results].some(
    ({ replication }) => replication && replication.status !== 'REPLICATED',
  );
  const isInspecting = inspection?.requestedAt && !inspection.inspectedAt && !inspection.stalledAt;
  return !endedAt || isCopying
    ? (isInspecting ? INSPECTION_POLL_MS : POLL_MS) + files.length * POLL_MS_PER_FILE
    : undefined;
}

function OrderDetails({ order }: { order: Order }): VNode {
  const { role } = useSession().caller;
  const { charged, refunded, units, usedUnits, expiresAt, deadlineAt, deleteAt, metadata } = order;
  const entries = {
    Account: role === 'admin' && <AccountLink id={order.accountId} />,
    Reference: order.reference && <bdi class="file-line">{order.reference}</bdi>,
    Kind: order.kind,
    Size: formatBytes(order.totalBytes),
    Rate: order.pricePerUnit !== undefined && formatUnitPrice(order),
    [order.inspection ? 'Units' : 'Units ordered']: units !== undefined && formatNumber(units),
    'Units used': usedUnits !== undefined && formatNumber(usedUnits),
    'Price limit': order.maxPrice !== undefined && formatCredits(order.maxPrice),
    Charged: charged !== undefined && formatCredits(charged),
    Refunded: refunded ? formatCredits(refunded) : undefined,
    'Final cost': charged !== undefined && order.endedAt && formatCredits(getFinalCost(order)),
    Expires: expiresAt && <Time at={expiresAt} />,
    Deadline: deadlineAt && <Time at={deadlineAt} />,
    'Kept until': deleteAt && <Time at={deleteAt} />,
  };
  return (
    <Card title="Details">
      <DescriptionList entries={entries} />
      <small class="id full-id">{order.id}</small>
      {metadata && <Json value={metadata} />}
    </Card>
  );
}

function OrderView({ order }: { order: Order }): VNode {
  const { caller } = useSession();
  const isOpen = caller.role !== 'worker' && order.status === 'WAITING';
  const isRejected = order.inspection?.status === 'REJECTED';
  return (
    <div class="split">
      <div class="stack">
        <div role="status" class="live stack">
          <StatusNotice order={order} />
        </div>
        {!isOpen && <RefusedUploadNotice order={order} />}
        <Diagnostics order={order} />
        {isOpen && !isRejected && <UploadCard order={order} />}
        <OrderResults order={order} />
        <OrderFiles order={order} />
        {isOpen && isRejected && <UploadCard order={order} />}
        {isOwner(caller) && <OrderTokens orderId={order.id} />}
      </div>
      <div class="stack">
        {isOpen && <Checkout order={order} />}
        <Card title="Timeline">
          <Timeline order={order} />
        </Card>
        <OrderDetails order={order} />
      </div>
    </div>
  );
}

export function OrderPage({ id }: { id: string }): VNode {
  const { api, caller } = useSession();
  const loaded = useLoad((options) => api.getOrder(id, options), [id], getPollIntervalMs);
  const order = loaded.data;
  const isHosted = caller.role === 'order';
  return (
    <Page
      title={isHosted ? 'Your order' : `Order ${abbreviateId(id)}`}
      back={isHosted ? undefined : { href: buildRouteHref('orders'), label: 'Orders' }}
      badge={order && <StatusBadge status={order.status} />}
      actions={order && isOwner(caller) && <OrderActions order={order} />}
    >
      {hasCode(loaded.error, 'not_found') ? (
        <Empty icon="orders" title="There is no such order">
          It may have been deleted.{isHosted && ' Ask whoever sent you the link.'}
        </Empty>
      ) : (
        <Async loaded={loaded}>{(data) => <OrderView order={data} />}</Async>
      )}
    </Page>
  );
}
