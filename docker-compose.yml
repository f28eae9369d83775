# Temporal, its UI, PostgreSQL and a worker on one machine, for an Argo CD that runs elsewhere.
# Put the settings in .env beside this file: docs/installing.md has an example.
name: slipway

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: slipway
      POSTGRES_PASSWORD: &database-password ${POSTGRES_PASSWORD:?choose one, of letters and digits}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=slipway]
      interval: 2s
      retries: 30

  temporal:
    image: temporalio/auto-setup:1.29.1
    restart: unless-stopped
    depends_on:
      postgres: { condition: service_healthy }
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: slipway
      POSTGRES_PWD: *database-password
    # Whoever reaches this port can deploy.
    ports:
      - 127.0.0.1:7233:7233
    healthcheck:
      test: [CMD, temporal, operator, namespace, describe, --address=temporal:7233, --namespace=default]
      interval: 5s
      retries: 60

  temporal-ui:
    image: temporalio/ui:2.34.0
    restart: unless-stopped
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports:
      - 127.0.0.1:8233:8080

  worker:
    build: .
    restart: unless-stopped
    stop_grace_period: 30s
    depends_on:
      temporal: { condition: service_healthy }
    env_file: .env
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_UI_URL: http://localhost:8233
      SLIPWAY_DATABASE_URL: postgres://slipway:${POSTGRES_PASSWORD}@postgres/slipway
      ARGO_URL: ${ARGO_URL:?the address of Argo CD}
      ARGO_TOKEN: ${ARGO_TOKEN:?an API token of Argo CD}
    volumes:
      - mirrors:/var/lib/slipway
      # For SLIPWAY_CONFIG=/etc/slipway/slipway.yaml and its secrets. A folder, so that the worker sees a file that is replaced.
      - ./config:/etc/slipway:ro
    ports:
      - 127.0.0.1:8080:8080

volumes:
  postgres:
  mirrors:
