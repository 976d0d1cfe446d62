# Redis, and the workers in ten containers of one image. docs/deploy.md has the steps.
name: committee

x-worker: &worker
  image: committee:local # Built once, by the desk service.
  pull_policy: never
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
    MALLOC_ARENA_MAX: "1" # Otherwise each thread keeps its own pool of freed memory.
    MALLOC_MMAP_THRESHOLD_: "131072" # Large buffers go back to the system when freed.
    OPENBLAS_NUM_THREADS: "1"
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
  healthcheck:
    # The process touches this file every 20 s while each of its workers is working.
    test: [CMD-SHELL, "find /tmp/healthy -mmin -1 | grep -q ."]
    interval: 60s
    retries: 2
    start_period: 60s
    start_interval: 5s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: local # Unlike the default, it rotates.

x-prices: &prices
  <<: *environment
  TRADIER_TOKEN: ${TRADIER_TOKEN:-}

services:
  redis:
    image: redis:8-alpine
    command: redis-server --appendonly yes --appendfsync always --maxmemory-policy noeviction --hz 2
    restart: unless-stopped
    volumes: ["redis:/data"]
    logging: *logging
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 60s
      start_period: 120s
      start_interval: 2s

  ingestor:
    <<: *worker
    command: committee run ingestor --health-file /tmp/healthy
    ports: ["127.0.0.1:8080:8080"]

  gatekeeper:
    <<: *worker
    command: committee run gatekeeper --health-file /tmp/healthy

  context:
    <<: *worker
    command: committee run context --health-file /tmp/healthy
    environment: *prices

  committee:
    <<: *worker
    command: committee run committee --health-file /tmp/healthy

  discord-publisher:
    <<: *worker
    command: committee run discord-publisher --health-file /tmp/healthy

  approvals:
    <<: *worker
    command: committee run approvals --health-file /tmp/healthy

  # Both read prices, so they share the token and one copy of the market libraries.
  monitor:
    <<: *worker
    command: committee run monitor auditor --health-file /tmp/healthy
    environment: *prices

  # A long job can take a whole core and hundreds of megabytes, so no page shares its process.
  jobs:
    <<: *worker
    command: committee run replay research earnings --health-file /tmp/healthy

  # None of these gets the token, and no alert's card waits for them.
  desk:
    <<: *worker
    command: committee run desk projector whale-timer assistant --health-file /tmp/healthy
    build: { context: ., dockerfile: ops/Dockerfile }
    ports: ["127.0.0.1:8081:8081"]

  # Alone, so that no other worker's crash can silence it.
  watchdog:
    <<: *worker
    command: committee run watchdog --health-file /tmp/healthy
    depends_on: [redis] # Not its health: it must start in order to say that Redis is unwell.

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
