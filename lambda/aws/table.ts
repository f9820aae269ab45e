import {
  BatchGetItemCommand,
  BatchWriteItemCommand,
  DeleteItemCommand,
  type DeleteItemInput,
  DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  type PutItemInput,
  QueryCommand,
  TransactWriteItemsCommand,
  UpdateItemCommand,
  type UpdateItemInput,
  type WriteRequest,
} from '@aws-sdk/client-dynamodb';
import type { indexes, RowKey } from '../../contract/table.ts';
import { environmentNames } from '../../contract/topology.ts';
import { splitIntoChunks } from '../lib/arrays.ts';
import type { Clock } from '../lib/clock.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import { CONFLICT, retryOnConflict } from '../lib/retry.ts';
import { type AwsContext, buildClientConfig, instrumentClient, requireEnv } from './context.ts';
import { classifyWriteError } from './errors.ts';
import { type Condition, EXISTS, Expressions, type Put, type Remove, type Update, type Write } from './expressions.ts';
import { marshallItem, marshallKey, unmarshallRow } from './items.ts';

export interface Query {
  /** An index may be stale; the table is always read consistently. */
  index?: keyof typeof indexes;
  where: Condition;
  filter?: Condition;
  descending?: boolean;
  limit?: number;
  after?: object;
}

export interface QueryPage<Row> {
  rows: Row[];
  next?: object;
}

const serializeKey = ({ pk, sk }: RowKey): string => `${pk}\n${sk}`;

/** DynamoDB rejects a batch that names a key twice. */
const deduplicateByKey = <Row extends RowKey>(rows: readonly Row[]): Row[] => [
  ...new Map(rows.map((row) => [serializeKey(row), row])).values(),
];

export class Table {
  readonly #client: DynamoDBClient;
  readonly #name: string;
  readonly #clock: Clock;

  constructor(aws: AwsContext) {
    this.#client = instrumentClient(aws, 'dynamodb', new DynamoDBClient(buildClientConfig(aws, 'dynamodb')));
    this.#name = requireEnv(aws.env, environmentNames.table);
    this.#clock = aws.clock;
  }

  async get<Row extends RowKey>(key: RowKey): Promise<Row | undefined> {
    const command = new GetItemCommand({ TableName: this.#name, Key: marshallKey(key), ConsistentRead: true });
    const { Item } = await this.#client.send(command);
    return Item && unmarshallRow<Row>(Item);
  }

  /** Returns one entry for each key, in the same order. */
  async getMany<Row extends RowKey>(keys: readonly RowKey[]): Promise<(Row | undefined)[]> {
    const distinctKeys = deduplicateByKey(keys).map(marshallKey);
    const found = new Map<string, Row>();
    await this.#sendBatches(distinctKeys, 100, async (Keys) => {
      const command = new BatchGetItemCommand({ RequestItems: { [this.#name]: { Keys, ConsistentRead: true } } });
      const { Responses, UnprocessedKeys } = await this.#client.send(command);
      for (const row of (Responses?.[this.#name] ?? []).map(unmarshallRow<Row>)) found.set(serializeKey(row), row);
      return UnprocessedKeys?.[this.#name]?.Keys ?? [];
    });
    return keys.map((key) => found.get(serializeKey(key)));
  }

  async query<Row extends RowKey>(query: Query): Promise<QueryPage<Row>> {
    const { Items = [], LastEvaluatedKey } = await this.#client.send(this.#buildQueryCommand(query));
    return { rows: Items.map(unmarshallRow<Row>), next: LastEvaluatedKey && unmarshallRow(LastEvaluatedKey) };
  }

  async *queryPages<Row extends RowKey>(query: Query): AsyncGenerator<Row[]> {
    let { after } = query;
    do {
      const page = await this.query<Row>({ ...query, after });
      yield page.rows;
      after = page.next;
    } while (after);
  }

  async queryAll<Row extends RowKey>(query: Query): Promise<Row[]> {
    return (await Array.fromAsync(this.queryPages<Row>(query))).flat();
  }

  /** Counts one page, which is 1 MB. */
  async count(query: Query): Promise<{ count: number; more: boolean }> {
    const { Count = 0, LastEvaluatedKey } = await this.#client.send(this.#buildQueryCommand(query, 'COUNT'));
    return { count: Count, more: LastEvaluatedKey !== undefined };
  }

  /** Applies `writes` atomically. Resolves to false if a condition failed. */
  async write(...writes: Write[]): Promise<boolean> {
    const failsOnConflict = writes.some((write) => 'update' in write && write.failsOnConflict);
    return (await this.#sendConditional(() => this.#send(writes), failsOnConflict)) !== undefined;
  }

  /** Resolves to the updated row, or to `undefined` if a condition failed. */
  async update<Row extends RowKey>(update: Update): Promise<Row | undefined> {
    const input = { ...this.#buildUpdateInput(update), ReturnValues: 'ALL_NEW' as const };
    const output = await this.#sendConditional(() => this.#client.send(new UpdateItemCommand(input)));
    return output?.Attributes && unmarshallRow<Row>(output.Attributes);
  }

  /** Unconditional, and not atomic. */
  putMany(rows: readonly RowKey[]): Promise<void> {
    return this.#writeBatches(deduplicateByKey(rows).map((row) => ({ PutRequest: { Item: marshallItem(row) } })));
  }

  removeMany(keys: readonly RowKey[]): Promise<void> {
    return this.#writeBatches(keys.map((key) => ({ DeleteRequest: { Key: marshallKey(key) } })));
  }

  #writeBatches(requests: readonly WriteRequest[]): Promise<void> {
    return this.#sendBatches(requests, 25, async (batch) => {
      const command = new BatchWriteItemCommand({ RequestItems: { [this.#name]: batch } });
      return (await this.#client.send(command)).UnprocessedItems?.[this.#name] ?? [];
    });
  }

  async #sendBatches<Entry>(
    entries: readonly Entry[],
    size: number,
    send: (batch: Entry[]) => Promise<Entry[]>,
  ): Promise<void> {
    await mapConcurrently(splitIntoChunks(entries, size), (batch) => {
      let unprocessed = batch;
      return retryOnConflict(this.#clock, async () => {
        unprocessed = await send(unprocessed);
        return unprocessed.length > 0 ? CONFLICT : undefined;
      });
    });
  }

  #sendConditional<Output>(send: () => Promise<Output>, failsOnConflict = false): Promise<Output | undefined> {
    return retryOnConflict(this.#clock, () =>
      send().catch((error: unknown) => {
        const reason = classifyWriteError(error);
        if (!reason) throw error;
        return reason === 'contention' && !failsOnConflict ? CONFLICT : undefined;
      }),
    );
  }

  /** A transaction costs twice the write capacity, so a single write does not use one. */
  #send(writes: Write[]): Promise<unknown> {
    const [firstWrite] = writes;
    if (firstWrite && writes.length === 1) {
      if ('put' in firstWrite) return this.#client.send(new PutItemCommand(this.#buildPutInput(firstWrite)));
      if ('remove' in firstWrite) return this.#client.send(new DeleteItemCommand(this.#buildDeleteInput(firstWrite)));
      return this.#client.send(new UpdateItemCommand(this.#buildUpdateInput(firstWrite)));
    }
    const TransactItems = writes.map((write) => {
      if ('put' in write) return { Put: this.#buildPutInput(write) };
      return 'remove' in write ? { Delete: this.#buildDeleteInput(write) } : { Update: this.#buildUpdateInput(write) };
    });
    return this.#client.send(new TransactWriteItemsCommand({ TransactItems }));
  }

  #buildConditionInput(
    when?: Condition,
    expressions = new Expressions(),
  ): { TableName: string; ConditionExpression?: string } {
    return {
      TableName: this.#name,
      ConditionExpression: expressions.buildCondition(when),
      ...expressions.getPlaceholders(),
    };
  }

  #buildPutInput({ put, when }: Put): PutItemInput {
    return { Item: marshallItem(put), ...this.#buildConditionInput(when) };
  }

  #buildDeleteInput({ remove, when }: Remove): DeleteItemInput {
    return { Key: marshallKey(remove), ...this.#buildConditionInput(when) };
  }

  #buildUpdateInput(update: Update): UpdateItemInput & { UpdateExpression: string } {
    const expressions = new Expressions();
    return {
      Key: marshallKey(update.update),
      UpdateExpression: expressions.update(update),
      ...this.#buildConditionInput({ ...EXISTS, ...update.when }, expressions),
    };
  }

  #buildQueryCommand(query: Query, select?: 'COUNT'): QueryCommand {
    const expressions = new Expressions();
    return new QueryCommand({
      TableName: this.#name,
      IndexName: query.index,
      ConsistentRead: query.index === undefined,
      KeyConditionExpression: expressions.buildCondition(query.where),
      FilterExpression: expressions.buildCondition(query.filter),
      ScanIndexForward: !query.descending,
      Limit: query.limit,
      ExclusiveStartKey: query.after && marshallItem(query.after),
      Select: select,
      ...expressions.getPlaceholders(),
    });
  }
}
