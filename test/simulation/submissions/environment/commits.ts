import { unmarshall } from '@aws-sdk/util-dynamodb';
import { listItemKeys, TABLE } from '../../aws/dynamodb.ts';

/** Rows that background tasks rewrite often, and that the model does not read. */
const IGNORED_KEYS = /^(REPLICA|DELIVERY)| (OUTBOX|PURGE|SEAL)#/;

/** Returns a list to which every write that changes the table is appended, with each row before and after it. */
export function recordCommits(sim) {
  const commits = [];
  const serializedRows = new Map<string, string | undefined>();
  const handleCall = sim.dynamodb.handleCall.bind(sim.dynamodb);
  const parseRow = (json?: string) => json && unmarshall(JSON.parse(json));

  async function readChanges(key: string) {
    const [pk, sk] = key.split(' ');
    const input = { TableName: TABLE, Key: { pk: { S: pk }, sk: { S: sk } }, ConsistentRead: true };
    const { body } = await handleCall({ operation: 'GetItem', input });
    const [before, after] = [serializedRows.get(key), JSON.stringify(JSON.parse(body).Item)];
    serializedRows.set(key, after);
    return before === after ? [] : [{ pk, sk, before: parseRow(before), after: parseRow(after) }];
  }

  sim.dynamodb.handleCall = async (call) => {
    const response = await handleCall(call);
    if (!call.isWrite || !call.invocation) return response;
    const keys = listItemKeys(call.input).filter((key) => !IGNORED_KEYS.test(key));
    const changes = (await Promise.all(keys.map(readChanges))).flat();
    if (changes.length > 0) commits.push({ at: sim.scheduler.now, invocation: call.invocation, changes });
    return response;
  };
  return commits;
}
