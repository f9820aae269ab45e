import type { VNode } from 'preact';
import { hasCode } from '../../client/index.ts';
import { ACCOUNT_ID } from '../../contract/ids.ts';
import { limits } from '../../contract/limits.ts';
import { navigateTo, routeParameters, setRouteParameters } from '../session/router.ts';
import { type Session, useSession } from '../session/session.ts';
import { useStore } from '../state/store.ts';
import { useLoad } from '../state/use-load.ts';
import { SearchBox } from '../ui/search-box.tsx';
import { Segmented } from '../ui/segmented.tsx';
import { Async } from '../ui/states.tsx';
import { AccountLink } from './links.tsx';
import { NoMatches, type OrderFilter, OrderTable, POLL_MS } from './order-table.tsx';

const SEARCH_FILTERS = { reference: 'reference', 'order id': 'idPrefix', account: 'accountId' } as const;
type SearchType = keyof typeof SEARCH_FILTERS;

const ORDER_ID = /^ord_[\da-f]{32}$/i;
const ORDER_ID_PREFIX = /^ord_[\da-f]{1,32}$/i;

/** The same text may be a reference and an account's id, so each reading is looked up. */
async function listMatchingTypes({ api, caller }: Session, text: string, signal: AbortSignal): Promise<SearchType[]> {
  const hasOrders = async (filter: OrderFilter): Promise<boolean> =>
    (await api.listOrders({ ...filter, files: false, limit: 1, signal })).items.length > 0;
  const findAccount = async (): Promise<unknown> => {
    if (caller.role !== 'admin') return hasOrders({ accountId: text });
    return api.getAccount(text, { signal }).catch((error: unknown) => {
      if (!hasCode(error, 'not_found')) throw error;
    });
  };
  const [isReference, isAccount] = await Promise.all([
    text.length <= limits.referenceChars && hasOrders({ reference: text }),
    !caller.accountId && ACCOUNT_ID.test(text) && findAccount(),
  ]);
  const matches = { reference: isReference, account: isAccount, 'order id': ORDER_ID_PREFIX.test(text) };
  return (Object.keys(matches) as SearchType[]).filter((type) => matches[type]);
}

export function OrderSearchBox({ text }: { text: string }): VNode {
  const { accountId } = useSession().caller;
  // A new search clears the other filters, which could hide what it finds.
  const startSearch = (search: string): void =>
    ORDER_ID.test(search) ? navigateTo('orders', search.toLowerCase()) : setRouteParameters({ search });
  const placeholder = accountId ? 'Order id or reference' : 'Order id, reference or account id';
  return <SearchBox label="Find an order" placeholder={placeholder} value={text} onSearch={startSearch} />;
}

export function SearchResults({ text, filter }: { text: string; filter: OrderFilter }): VNode {
  const session = useSession();
  const parameters = useStore(routeParameters);
  const loaded = useLoad(
    ({ signal }) => listMatchingTypes(session, text, signal),
    [text],
    () => POLL_MS,
  );
  function renderResults(types: SearchType[]): VNode {
    const type = types.find((candidate) => candidate === parameters.by) ?? types[0];
    if (!type) return <NoMatches />;
    const selectType = (by: SearchType): void => setRouteParameters({ ...parameters, by, page: undefined });
    const linksToAccount = type === 'account' && session.caller.role === 'admin';
    return (
      <>
        {(types.length > 1 || linksToAccount) && (
          <div class="table-filter">
            {types.length > 1 && <Segmented label="Matches" options={types} value={type} onChange={selectType} />}
            {linksToAccount && (
              <span class="file-line">
                Orders of the account <AccountLink id={text} />
              </span>
            )}
          </div>
        )}
        <OrderTable filter={{ ...filter, [SEARCH_FILTERS[type]]: text }} />
      </>
    );
  }
  return <Async loaded={loaded}>{renderResults}</Async>;
}
