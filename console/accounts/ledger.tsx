import type { VNode } from 'preact';
import { formatCount, formatNumber } from '../../client/format.ts';
import type { Account, LedgerEntry, LedgerReason } from '../../client/index.ts';
import { OrderLink } from '../orders/links.tsx';
import { routeParameters } from '../session/router.ts';
import { useSession } from '../session/session.ts';
import { useStore } from '../state/store.ts';
import { ApiTable } from '../ui/api-table.tsx';
import {
  DateRangeFields,
  isReversed,
  ReversedRangeNotice,
  readDateRange,
  toTimeRangeQuery,
} from '../ui/date-range.tsx';
import { toSentenceCase } from '../ui/format.ts';
import { Card } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, getId } from '../ui/table.tsx';
import { Time } from '../ui/time.tsx';
import { StatementDownload } from './statement-download.tsx';

const reasonLabels: Record<LedgerReason, string> = {
  signup: 'Welcome credit',
  unused_units: 'Not used',
  failure: 'The job failed',
  cancellation: 'The job was cancelled',
  manual: 'Refunded by staff',
};

function renderDescription({ type, orderId, reason, kind, units, note, expiresAt }: LedgerEntry): VNode {
  const details = [reason && reasonLabels[reason], kind, units !== undefined && formatCount(units, 'unit')];
  return (
    <>
      {toSentenceCase(type)} {orderId && <OrderLink id={orderId} />}
      <small>{details.filter(Boolean).join(': ')}</small>
      {note && (
        <small>
          <bdi>{note}</bdi>
        </small>
      )}
      {expiresAt && (
        <small>
          {type === 'expiry' ? 'Unspent credit expired' : 'Valid until'} <Time at={expiresAt} />
        </small>
      )}
    </>
  );
}

const columns: Column<LedgerEntry>[] = [
  { title: 'No.', class: 'secondary', cell: ({ sequence }) => sequence },
  { title: 'Entry', class: 'main', cell: renderDescription },
  { title: 'When', class: 'number secondary', cell: ({ createdAt }) => <Time at={createdAt} /> },
  {
    title: 'Credits',
    class: 'number',
    cell: ({ amount }) => (
      <strong
        class={amount > 0 ? 'positive' : ''}
      >{`${amount < 0 ? '−' : '+'}${formatNumber(Math.abs(amount))}`}</strong>
    ),
  },
  { title: 'Balance', class: 'number', cell: ({ balanceAfter }) => formatNumber(balanceAfter) },
];

export function Ledger({ account }: { account: Account }): VNode {
  const { api } = useSession();
  const range = readDateRange(useStore(routeParameters));
  const { from, to } = range;
  const empty =
    from || to ? (
      <Empty icon="wallet" title="No entries on these dates" />
    ) : (
      <Empty icon="wallet" title="No entries yet">
        Every top-up, charge and refund is listed here.
      </Empty>
    );
  return (
    <Card title="Ledger" flush>
      <div class="table-filter">
        <DateRangeFields range={range} />
        <StatementDownload accountId={account.id} range={range} disabled={isReversed(range)} />
      </div>
      {isReversed(range) ? (
        <ReversedRangeNotice />
      ) : (
        // An erasure redacts the entries, so its completion reloads them too.
        <ApiTable
          key={`${from}/${to}/${account.erasure}`}
          fetchPage={(query) => api.listLedger(account.id, { ...toTimeRangeQuery(range), ...query })}
          columns={columns}
          getKey={getId}
          empty={empty}
        />
      )}
    </Card>
  );
}
