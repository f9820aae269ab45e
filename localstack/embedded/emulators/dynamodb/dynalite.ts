import { createRequire as requireFrom } from 'node:module';
import { ServiceError } from '../errors.ts';
import { cacheParseResults, type Parser } from './parse-cache.ts';

export type Item = Record<string, Record<string, unknown>>;
export type Callback<T = unknown> = (error?: DynaliteError | null, result?: T) => void;
type KeySchema = { AttributeName: string }[];

export interface DynaliteError extends Error {
  body?: { __type: string; message?: string; Message?: string };
}

interface Index {
  IndexName: string;
  KeySchema: KeySchema;
  Projection: { ProjectionType: string; NonKeyAttributes?: string[] };
}

export interface Table {
  TableName: string;
  KeySchema: KeySchema;
  GlobalSecondaryIndexes?: Index[];
  LocalSecondaryIndexes?: Index[];
}

export interface Input {
  TableName: string;
  Key?: Item;
  Item?: Item;
  ReturnValuesOnConditionCheckFailure?: string;
}

interface DynaliteDb {
  createKey(item: Item, table: Table, schema?: KeySchema): string;
  createIndexKey(item: Item, table: Table, schema: KeySchema): string;
  validateKey(key: Item, table: Table): DynaliteError | undefined;
  validateItem(item: Item, table: Table): DynaliteError | undefined;
  checkConditional(input: Input, item: Item | undefined): DynaliteError | null | undefined;
  updateIndexes(store: object, table: Table, before: Item | undefined, after: Item | null, done: Callback): void;
  mapPaths(names: string[], item: Item): Item;
}

interface Validations {
  checkTypes(input: unknown, types: object): Input;
  checkValidations(input: Input, types: object, custom: unknown, store: object): void;
}

export interface Action {
  /** Validates a request and parses its expressions. */
  validate(input: unknown, store: object): Input;
  run(store: object, input: Input, done: Callback): void;
}

/** These are dynalite's internal modules, not its public HTTP server, so package.json pins its version. */
const requireModule = requireFrom(import.meta.url);
const loadModule = <T>(path: string): T => requireModule(`dynalite/${path}.js`);

export const dynaliteDb = loadModule<DynaliteDb>('db/index');
const validations = loadModule<Validations>('validations/index');
cacheParseResults(loadModule<Parser>('db/conditionParser'));
cacheParseResults(loadModule<Parser>('db/updateParser'));

export function loadAction(name: string): Action {
  const { types, custom } = loadModule<{ types: object; custom: unknown }>(`validations/${name}`);
  const validate = (raw: unknown, store: object): Input => {
    try {
      const input = validations.checkTypes({ ...(raw as object) }, types);
      validations.checkValidations(input, types, custom, store);
      return input;
    } catch (error) {
      throw translateError(error as DynaliteError);
    }
  };
  return { validate, run: loadModule(`actions/${name}`) };
}

export function translateError(error: DynaliteError): Error {
  if (!error.body) return error;
  const { __type, message, Message } = error.body;
  return new ServiceError(400, __type.slice(__type.indexOf('#') + 1), message ?? Message ?? '');
}

export function createValidationError(message: string): ServiceError {
  return new ServiceError(400, 'ValidationException', message);
}
