# `npm run localstack:up` and `npm run test:localstack` start this and deploy the CDK app into it.
name: tollgate-localstack

services:
  localstack:
    # 4.14.0 is the last release that starts without a token.
    image: ${LOCALSTACK_IMAGE:-localstack/localstack:4.14.0}
    ports:
      - 127.0.0.1:${LOCALSTACK_PORT:-4566}:4566
    environment:
      # With no value, it is forwarded only if it is set.
      LOCALSTACK_AUTH_TOKEN:
      DISABLE_EVENTS: "1"
      # LocalStack applies its own CORS check before the gateway's, and allows only `localhost` by default.
      EXTRA_CORS_ALLOWED_ORIGINS: ${TOLLGATE_CORS_ORIGINS:-http://127.0.0.1:4566}
      EXTRA_CORS_ALLOWED_HEADERS: idempotency-key
      # AWS behaviors that LocalStack disables by default.
      S3_SKIP_SIGNATURE_VALIDATION: "0"
      SQS_ENABLE_MESSAGE_RETENTION_PERIOD: "1"
      DYNAMODB_REMOVE_EXPIRED_ITEMS: "1"
      # The bundles are plain JavaScript, so arm64 functions run on any host without emulation.
      LAMBDA_IGNORE_ARCHITECTURE: "1"
      LAMBDA_RUNTIME_ENVIRONMENT_TIMEOUT: "120"
      # The free image has no dashboards and no custom resources.
      CFN_IGNORE_UNSUPPORTED_RESOURCE_TYPES: "1"
    volumes:
      # Each function runs in a container of its own.
      - /var/run/docker.sock:/var/run/docker.sock
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:4566/_localstack/health"]
      interval: 2s
      retries: 90
    # LocalStack needs the time to remove those containers.
    stop_grace_period: 60s
