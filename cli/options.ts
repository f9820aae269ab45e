import { InvalidArgumentError } from 'commander';

export function parsePositiveInteger(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('Expected an integer from 1 to 999999999.');
  return Number(text);
}

export function createRangeParser(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Expected an integer from ${min} to ${max}.`);
  };
}

/** The server enforces the maximum. */
export function parseNonNegativeInteger(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Expected an integer of at least 0.');
  return Number(text);
}

export function parseHttpUrl(text: string): URL {
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return new URL(text);
  throw new InvalidArgumentError('Expected an http or https URL, such as http://127.0.0.1:9000.');
}

export function parseJsonObject(text: string): Record<string, unknown> {
  try {
    const value = JSON.parse(text);
    if (value instanceof Object && !Array.isArray(value)) return value;
  } catch (error) {
    throw new InvalidArgumentError(`Expected valid JSON: ${(error as Error).message}`);
  }
  throw new InvalidArgumentError('Expected a JSON object, such as {"case":"A-17"}.');
}
