// Converted here and not by the document client, which cannot run with `cacheMiddleware`.
import type { AttributeValue } from '@aws-sdk/client-dynamodb';
import { marshall, unmarshall } from '@aws-sdk/util-dynamodb';
import type { RowKey } from '../../contract/table.ts';

export type Item = Record<string, AttributeValue>;

export const marshallItem = (row: object): Item => marshall(row, { removeUndefinedValues: true });

export const marshallKey = ({ pk, sk }: RowKey): Item => marshallItem({ pk, sk });

export const unmarshallRow = <Row extends object>(item: Item): Row => unmarshall(item) as Row;
