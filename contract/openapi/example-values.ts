/** The ids in examples. A sample command has the shell variable of the same name in place of each. */
export const exampleIds = {
  ACCOUNT_ID: 'clinic-7',
  ORDER_ID: 'ord_4bac7187bc081d187aba46f6e6073de1',
  FILE_ID: 'fil_0000011e3f781e74',
  LEASE_TOKEN: 'lease_9f2c51d07be84a36b1e0c47d52a8f913',
  KEY_ID: 'key_5300adc40c0d7f48',
  TOKEN_ID: 'key_8755cdffe045b360',
  WEBHOOK_ID: 'whk_6dd7701c9cd5b244d349615d722f9416',
  EVENT_ID: 'evt_048988dcb7f4508a9eeb88bbacf769a2',
  JOURNAL_ID: 'jnl_311ff7fe2ff59a55',
} as const;

export const EARLIER_TIME = '2027-01-12T09:30:00.000Z';
export const LATER_TIME = '2027-01-12T10:30:00.000Z';
export const SIGNED_URL: string = `https://uploads.s3.eu-west-1.amazonaws.com/orders/${exampleIds.ORDER_ID}/${exampleIds.FILE_ID}?X-Amz-Signature=6f1c`;
