import type { Route } from '../routes.ts';
import { exampleIds } from './example-values.ts';

type Variable = keyof typeof exampleIds;

export interface QuickstartStep {
  title: string;
  command: string;
}

const VARIABLES_BY_COLLECTION: Record<string, Variable> = {
  ...{ accounts: 'ACCOUNT_ID', orders: 'ORDER_ID', files: 'FILE_ID', keys: 'KEY_ID', tokens: 'TOKEN_ID' },
  ...{ webhooks: 'WEBHOOK_ID', deliveries: 'EVENT_ID', journals: 'JOURNAL_ID' },
};

const AUTHORIZATION = '-H "Authorization: Bearer $TOLLGATE_KEY"';

export const quickstart: QuickstartStep[] = [
  {
    title:
      'Get the address and an admin key. A local stack writes both to .tollgate/dev.json. On AWS, set them from the ' +
      "construct's `url` and the secret `adminKeySecret`.",
    command: `field() { node -p "JSON.parse(fs.readFileSync(0))$1"; }
TOLLGATE_URL=$(field .url < .tollgate/dev.json)
TOLLGATE_KEY=$(field .adminKey < .tollgate/dev.json)`,
  },
  {
    title: 'Open an account, and give it credit.',
    command: `ACCOUNT_ID=${exampleIds.ACCOUNT_ID}
curl -X PUT "$TOLLGATE_URL/v1/accounts/$ACCOUNT_ID" ${AUTHORIZATION}
curl "$TOLLGATE_URL/v1/accounts/$ACCOUNT_ID/credits" ${AUTHORIZATION} \\
  -H 'Idempotency-Key: first-top-up' -H 'Content-Type: application/json' -d '{"amount": 100}'`,
  },
  {
    title: 'Create an order that names the file and its size.',
    command: `printf 'solid cube\\n' > cube.stl
ORDER=$(curl "$TOLLGATE_URL/v1/orders" ${AUTHORIZATION} -H 'Content-Type: application/json' \\
  -d '{"accountId": "'"$ACCOUNT_ID"'", "files": [{"name": "cube.stl", "size": 11}]}')
ORDER_ID=$(echo "$ORDER" | field .id)
FILE_ID=$(echo "$ORDER" | field '.files[0].id')`,
  },
  {
    title: 'PUT the bytes straight to the store, with every header in `upload.headers` and no key.',
    command: `curl -T cube.stl -H 'content-type: model/stl' -H 'if-none-match: *' \\
  "$(echo "$ORDER" | field '.files[0].upload.url')"`,
  },
  {
    title: 'Confirm. The first call takes the credit and returns PROCESSING; a repeat returns ALREADY_DONE.',
    command: `curl -X POST "$TOLLGATE_URL/v1/orders/$ORDER_ID/confirm" ${AUTHORIZATION}`,
  },
];

/** Each path parameter's name, and the variable that stands for it. */
export function listPathVariables(path: string): [name: string, variable: Variable][] {
  return [...path.matchAll(/(\w+)\/{(\w+)}/g)].map(([, collection = '', name = '']) => [
    name,
    VARIABLES_BY_COLLECTION[collection] as Variable,
  ]);
}

export function buildCurlSample({ method, path, roles, idempotencyKey }: Route, body?: object): string {
  const url = listPathVariables(path).reduce(
    (text, [name, variable]) => text.replace(`{${name}}`, `$${variable}`),
    path,
  );
  const json = Object.entries(exampleIds).reduce(
    (text, [variable, id]) => text.replaceAll(id, () => `'"$${variable}"'`),
    JSON.stringify(body) ?? '',
  );
  return [
    `curl ${method === 'GET' ? '' : `-X ${method} `}"$TOLLGATE_URL${url}"`,
    roles !== 'public' && AUTHORIZATION,
    idempotencyKey === 'required' && "-H 'Idempotency-Key: invoice-2041'",
    json && `-H 'Content-Type: application/json' -d '${json}'`,
  ]
    .filter(Boolean)
    .join(' \\\n  ');
}
