# Redis and one container per worker. docs/deploy.md has the steps.
name: committee

x-worker: &worker
  build:
    context: .
    dockerfile: ops/Dockerfile
  restart: unless-stopped
  stop_grace_period: 20s
  env_file:
    - path: .env
      required: false
  environment: &environment
    REDIS_URL: redis://redis:6379
    COMMITTEE_LISTEN: 0.0.0.0:8080
    COMMITTEE_DESK_LISTEN: 0.0.0.0:8081
    COMMITTEE_DATA_DIR: /data
    COMMITTEE_RULES: ${COMMITTEE_RULES:+/rules} # Unset, they are in /data/rules.toml.
    COMMITTEE_POSITIONS_FILE: /positions/SESSION-STATE.md
    COMMITTEE_CALENDAR_DIR: /calendar
    COMMITTEE_PROMPTS_DIR: /prompts
    TRADIER_TOKEN: "" # It can trade, so only the workers that read prices get it.
  volumes:
    - data:/data
    # Folders and not files, or an editor's save would never be seen in here.
    - ${COMMITTEE_RULES:-data}:/rules
    - ${COMMITTEE_POSITIONS_DIR:-./positions}:/positions:ro
    - ${COMMITTEE_CALENDAR_DIR:-./calendar}:/calendar:ro
    - ${COMMITTEE_PROMPTS_DIR:-./prompts}:/prompts:ro
  depends_on:
    redis:
      condition: service_healthy
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: local # Unlike the default, it rotates.

x-prices: &prices
  <<: *environment
  TRADIER_TOKEN: ${TRADIER_TOKEN:-}

x-health: &health
  interval: 30s
  timeout: 15s
  start_period: 20s

services:
  redis:
    image: redis:8-alpine
    command: redis-server --appendonly yes --appendfsync always --maxmemory-policy noeviction
    restart: unless-stopped
    volumes: ["redis:/data"]
    logging: *logging
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
      retries: 24

  ingestor:
    <<: *worker
    command: [committee, run, ingestor]
    ports: ["127.0.0.1:8080:8080"]
    healthcheck: { <<: *health, test: [CMD, committee, alive, ingestor] }

  gatekeeper:
    <<: *worker
    command: [committee, run, gatekeeper]
    healthcheck: { <<: *health, test: [CMD, committee, alive, gatekeeper] }

  context:
    <<: *worker
    command: [committee, run, context]
    environment: *prices
    healthcheck: { <<: *health, test: [CMD, committee, alive, context] }

  committee:
    <<: *worker
    command: [committee, run, committee]
    healthcheck: { <<: *health, test: [CMD, committee, alive, committee] }

  discord-publisher:
    <<: *worker
    command: [committee, run, discord-publisher]
    environment: *prices
    healthcheck: { <<: *health, test: [CMD, committee, alive, discord-publisher] }

  approvals:
    <<: *worker
    command: [committee, run, approvals]
    healthcheck: { <<: *health, test: [CMD, committee, alive, approvals] }

  monitor:
    <<: *worker
    command: [committee, run, monitor]
    environment: *prices
    healthcheck: { <<: *health, test: [CMD, committee, alive, monitor] }

  whale-timer:
    <<: *worker
    command: [committee, run, whale-timer]
    healthcheck: { <<: *health, test: [CMD, committee, alive, whale-timer] }

  auditor:
    <<: *worker
    command: [committee, run, auditor]
    environment: *prices
    healthcheck: { <<: *health, test: [CMD, committee, alive, auditor] }

  watchdog:
    <<: *worker
    command: [committee, run, watchdog]
    depends_on: [redis] # Not its health: it must start in order to say that Redis is unwell.
    healthcheck: { <<: *health, test: [CMD, committee, alive, watchdog] }

  desk:
    <<: *worker
    command: [committee, run, desk]
    ports: ["127.0.0.1:8081:8081"]
    healthcheck: { <<: *health, test: [CMD, committee, alive, desk] }

  projector:
    <<: *worker
    command: [committee, run, projector]
    healthcheck: { <<: *health, test: [CMD, committee, alive, projector] }

  assistant:
    <<: *worker
    command: [committee, run, assistant]
    healthcheck: { <<: *health, test: [CMD, committee, alive, assistant] }

  replay:
    <<: *worker
    command: [committee, run, replay]
    healthcheck: { <<: *health, test: [CMD, committee, alive, replay] }

  research:
    <<: *worker
    command: [committee, run, research]
    healthcheck: { <<: *health, test: [CMD, committee, alive, research] }

  earnings:
    <<: *worker
    command: [committee, run, earnings]
    healthcheck: { <<: *health, test: [CMD, committee, alive, earnings] }

  caddy:
    profiles: [https]
    image: caddy:2-alpine
    restart: unless-stopped
    environment:
      COMMITTEE_DOMAIN: ${COMMITTEE_DOMAIN:-localhost}
    ports: ["80:80", "443:443"]
    volumes:
      - ./ops/Caddyfile:/etc/caddy/Caddyfile:ro
      - caddy:/data
    depends_on: [ingestor, desk]
    logging: *logging

volumes:
  redis:
  data:
  caddy:
