import { unmarshall } from '@aws-sdk/util-dynamodb';

const ITEM_FIELDS = ['Key', 'Keys', 'Item', 'ExclusiveStartKey', 'ExpressionAttributeValues'];

/** Converts the attribute values in a DynamoDB request to the document client's native form. */
export function unmarshallInput(value, name = '') {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((element) => unmarshallInput(element, name));
  if (ITEM_FIELDS.includes(name)) return unmarshall(value);
  return Object.fromEntries(Object.entries(value).map(([key, element]) => [key, unmarshallInput(element, key)]));
}
