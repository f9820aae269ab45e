import pLimit from 'p-limit';
import type { FunctionName } from '../../contract/topology.ts';
import { sum } from '../../lambda/lib/arrays.ts';
import type { AwsCall, Harness } from '../../test/support/harness.ts';
import { type Item, readUnits, writeUnits } from './capacity.ts';

export interface Usage {
  calls: AwsCall[];
  /** Each with the number of records in its event, which is 0 for an API call. */
  invocations: { name: FunctionName; records: number }[];
  readUnits: number;
  writeUnits: number;
  /** The length of the longest chain of sequential calls. */
  roundTrips: number;
}

type Write = { Key?: Item; Item?: Item };

function listWrites({ operation, input }: AwsCall): Write[] {
  if (operation === 'TransactWriteItems') return (input.TransactItems as object[]).flatMap(Object.values);
  if (operation === 'BatchWriteItem')
    return Object.values(input.RequestItems as object)
      .flat()
      .flatMap(Object.values);
  return /^(Put|Update|Delete)Item$/.test(operation) ? [input] : [];
}

/** Rereads the rows, because a count is billed for rows that its response omits. */
async function measureReadUnits({ table, names }: Harness, { operation, input }: AwsCall): Promise<number> {
  if (operation === 'Query') {
    const { Items = [] } = await table.query({ TableName: names.table, ...input, Select: undefined });
    if (input.FilterExpression) throw new Error('A filtered query cannot be metered.');
    return readUnits(Items, input.ConsistentRead === true);
  }
  const keys = operation === 'GetItem' ? [input.Key] : Object.values(input.RequestItems as object)[0].Keys;
  return sum((await getRows({ table, names }, keys)).map((item) => readUnits(item ? [item] : [], true)));
}

async function getRows(
  { table, names }: Pick<Harness, 'table' | 'names'>,
  keys: Item[],
): Promise<(Item | undefined)[]> {
  const Keys = keys.map(({ pk, sk }) => ({ pk, sk }));
  const rows = (await table.batchGet({ RequestItems: { [names.table]: { Keys } } })).Responses?.[names.table];
  return keys.map(({ pk, sk }) => rows?.find((row) => row.pk === pk && row.sk === sk));
}

/** Records the functions' AWS usage during `action`, through SDK middleware. */
export async function measureUsage(harness: Harness, action: () => Promise<unknown>): Promise<Usage> {
  const usage: Usage = { calls: [], invocations: [], readUnits: 0, writeUnits: 0, roundTrips: 0 };
  const serialize = pLimit(1);

  async function recordCapacity(call: AwsCall, send: () => Promise<unknown>): Promise<unknown> {
    const keys = listWrites(call).map((write) => write.Key ?? write.Item ?? {});
    if (keys.length === 0) {
      usage.readUnits += await measureReadUnits(harness, call);
      return send();
    }
    const before = await getRows(harness, keys);
    return send().finally(async () => {
      const after = await getRows(harness, keys);
      const inTransaction = call.operation === 'TransactWriteItems';
      usage.writeUnits += sum(before.map((item, index) => writeUnits(item, after[index], inTransaction)));
    });
  }

  const stop = harness.intercept(async (call, send) => {
    usage.calls.push(call);
    const depth = usage.roundTrips + 1;
    return (call.service === 'dynamodb' ? serialize(recordCapacity, call, send) : send()).finally(() => {
      usage.roundTrips = Math.max(usage.roundTrips, depth);
    });
  });
  const handlers = { ...harness.handlers };
  for (const name of Object.keys(handlers) as FunctionName[]) {
    harness.handlers[name] = (event: { Records?: unknown[] }, context: object) => {
      usage.invocations.push({ name, records: event.Records?.length ?? 0 });
      return handlers[name](event, context);
    };
  }
  await action().finally(() => {
    stop();
    Object.assign(harness.handlers, handlers);
  });
  return usage;
}
