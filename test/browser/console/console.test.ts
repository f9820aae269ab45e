import { describe } from 'vitest';
import { skipBrowser } from '../../support/browser.ts';
import { defineActionTests } from './actions.ts';
import { defineBillingTests } from './billing.ts';
import { defineCustomerTests } from './customer.ts';
import { defineEditingTests } from './editing.ts';
import { useConsoleHarness } from './fixture.ts';
import { defineInspectionTests } from './inspection.ts';
import { defineLinkTests } from './links.ts';
import { defineOperatorTests } from './operator.ts';
import { definePaymentTests } from './payments.ts';
import { defineResumptionTests } from './resumption.ts';
import { defineServingTests } from './serving.ts';
import { defineStalenessTests } from './staleness.ts';

describe.skipIf(skipBrowser)('the console', () => {
  const harness = useConsoleHarness();
  describe('as served', () => defineServingTests(harness));
  describe('for a customer', () => defineCustomerTests(harness));
  describe('when an order is edited', () => defineEditingTests(harness));
  describe('when an order is paid', () => definePaymentTests(harness));
  describe('when an order is inspected', () => defineInspectionTests(harness));
  describe('when data changes elsewhere', () => defineStalenessTests(harness));
  describe('when a request is slow or fails', () => defineActionTests(harness));
  describe('for billing', () => defineBillingTests(harness));
  describe('when an upload is repeated', () => defineResumptionTests(harness));
  describe('for the holder of a link', () => defineLinkTests(harness));
  describe('for an operator', () => defineOperatorTests(harness));
});
