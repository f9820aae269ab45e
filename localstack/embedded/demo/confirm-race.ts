import type { Kind, Tollgate, TollgateError, Uploadable } from '../../../client/node/index.ts';
import type { TypeRules } from '../../../contract/settings.ts';
import { DEMO_ACCOUNT } from '../runner/first-keys.ts';

const CONFIRM_COUNT = 100;

export interface RaceResult {
  orderId: string;
  /** The number of calls per status or error code. */
  outcomeCounts: Record<string, number>;
  /** Read back from the ledger. */
  charges: number;
  balanceBefore: number;
  balanceAfter: number;
}

function buildSampleFile({ extensions, contentTypes }: TypeRules, slot?: string): Uploadable {
  const name = `${slot ?? 'sample'}.${extensions?.[0] ?? 'txt'}`;
  return { name, slot, contentType: contentTypes?.[0]?.replace('*', 'example'), data: Buffer.from('1') };
}

/** The minimal file set that `kind` accepts. */
function buildSampleFiles(kind: Kind): Uploadable[] {
  const required = Object.entries(kind.slots).filter(([, slot]) => slot.required);
  if (required.length === 0) return [buildSampleFile(kind)];
  return required.map(([name, slot]) => buildSampleFile(slot.extensions || slot.contentTypes ? slot : kind, name));
}

async function countCharges(api: Tollgate, orderId: string): Promise<number> {
  let charges = 0;
  for await (const entry of api.paginate('listLedger', DEMO_ACCOUNT)) {
    if (entry.type === 'charge' && entry.orderId === orderId) charges++;
  }
  return charges;
}

/** Runs on the server, because a browser opens only six connections to a host. */
export async function raceConfirms(api: Tollgate): Promise<RaceResult> {
  const [kind] = (await api.listKinds()).items;
  if (!kind) throw new Error('settings.kinds is empty; at least one kind is required.');
  const { id: orderId } = await api.submit({
    accountId: DEMO_ACCOUNT,
    kind: kind.name,
    files: buildSampleFiles(kind),
    confirm: false,
  });
  const getBalance = async (): Promise<number> => (await api.getAccount(DEMO_ACCOUNT)).balance;
  const sendConfirm = (): Promise<string> =>
    api.confirmOrder(orderId).then(
      ({ status }) => status,
      ({ code }: TollgateError) => code,
    );

  const balanceBefore = await getBalance();
  const outcomeCounts: RaceResult['outcomeCounts'] = {};
  for (const outcome of await Promise.all(Array.from({ length: CONFIRM_COUNT }, sendConfirm))) {
    outcomeCounts[outcome] = (outcomeCounts[outcome] ?? 0) + 1;
  }
  return {
    orderId,
    outcomeCounts,
    charges: await countCharges(api, orderId),
    balanceBefore,
    balanceAfter: await getBalance(),
  };
}
