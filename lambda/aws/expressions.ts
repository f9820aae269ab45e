import type { RowKey } from '../../contract/table.ts';
import { type Item, marshallItem } from './items.ts';

type Scalar = string | number | boolean;
type Clause = (name: string, value: (scalar: Scalar) => string) => string;

/** Every named attribute must equal its value or meet its clause. `undefined` means that it must be absent. */
export type Condition = Record<string, Scalar | Clause | undefined>;

function createComparison(operator: string): (bound: Scalar) => Clause {
  return (bound) => (name, value) => `${name} ${operator} ${value(bound)}`;
}

export const atLeast = createComparison('>=');
export const atMost = createComparison('<=');
export const greaterThan = createComparison('>');
export const lessThan = createComparison('<');

/** For a counter that is absent until it is first incremented. */
export function absentOrAtMost(bound: number): Clause {
  return (name, value) => `(attribute_not_exists(${name}) OR ${name} <= ${value(bound)})`;
}

export function between(min: Scalar, max: Scalar): Clause {
  return (name, value) => `${name} BETWEEN ${value(min)} AND ${value(max)}`;
}

export function beginsWith(prefix: string): Clause {
  return (name, value) => `begins_with(${name}, ${value(prefix)})`;
}

export function oneOf(options: readonly Scalar[]): Clause {
  return (name, value) => `${name} IN (${options.map((option) => value(option)).join(', ')})`;
}

export const IS_NEW: Condition = { pk: undefined };
export const EXISTS: Condition = { pk: (name) => `attribute_exists(${name})` };

export interface Put {
  put: RowKey;
  when?: Condition;
}

/** Never creates the row. */
export interface Update {
  update: RowKey;
  /** `undefined` removes an attribute. */
  set?: object;
  add?: Record<string, number>;
  /** Sets each attribute to the value that `source` had before this update, plus `addend`. */
  setToSum?: Record<string, [source: string, addend: number]>;
  /** A conflicting transaction makes this write stale, so it counts as a failed condition and is not resent. */
  failsOnConflict?: boolean;
  when?: Condition;
}

export interface Remove {
  remove: RowKey;
  when?: Condition;
}

export type Write = Put | Update | Remove;

/** Collects the placeholders of one request's expressions. */
export class Expressions {
  readonly #names: Record<string, string> = {};
  readonly #values: Record<string, unknown> = {};

  addName(attribute: string): string {
    this.#names[`#${attribute}`] = attribute;
    return `#${attribute}`;
  }

  addValue(value: unknown): string {
    const placeholder = `:v${Object.keys(this.#values).length}`;
    this.#values[placeholder] = value;
    return placeholder;
  }

  buildCondition(condition: Condition = {}): string | undefined {
    const clauses = Object.entries(condition).map(([attribute, expected]) => {
      const name = this.addName(attribute);
      if (expected === undefined) return `attribute_not_exists(${name})`;
      if (typeof expected === 'function') return expected(name, (scalar) => this.addValue(scalar));
      return `${name} = ${this.addValue(expected)}`;
    });
    return clauses.join(' AND ') || undefined;
  }

  update({ set = {}, add = {}, setToSum = {} }: Update): string {
    const assigned = Object.entries(set).filter(([, value]) => value !== undefined);
    const removed = Object.entries(set).filter(([, value]) => value === undefined);
    const sections = {
      SET: [
        ...assigned.map(([attribute, value]) => `${this.addName(attribute)} = ${this.addValue(value)}`),
        ...Object.entries(setToSum).map(
          ([attribute, [source, addend]]) =>
            `${this.addName(attribute)} = ${this.addName(source)} + ${this.addValue(addend)}`,
        ),
      ],
      REMOVE: removed.map(([attribute]) => this.addName(attribute)),
      ADD: Object.entries(add).map(([attribute, value]) => `${this.addName(attribute)} ${this.addValue(value)}`),
    };
    return Object.entries(sections)
      .filter(([, actions]) => actions.length > 0)
      .map(([verb, actions]) => `${verb} ${actions.join(', ')}`)
      .join(' ');
  }

  /** DynamoDB rejects an empty map. */
  getPlaceholders(): { ExpressionAttributeNames?: Record<string, string>; ExpressionAttributeValues?: Item } {
    return {
      ...(Object.keys(this.#names).length > 0 && { ExpressionAttributeNames: this.#names }),
      ...(Object.keys(this.#values).length > 0 && { ExpressionAttributeValues: marshallItem(this.#values) }),
    };
  }
}
