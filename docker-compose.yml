name: updraft

x-service: &service
  restart: unless-stopped
  read_only: true
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local # Rotates, unlike the default.

services:
  bot:
    <<: *service
    build: .
    init: true
    cap_drop: [ALL]
    stop_grace_period: 1m
    depends_on:
      redis:
        condition: service_healthy
    # Give each secret in .env, or as a file of the same name in ./secrets that user 10001 can read.
    # The dashboard's pages stay locked without UPDRAFT_DASHBOARD_TOKEN.
    env_file:
      - path: .env
        required: false
        format: raw # Or Compose would take a $ in a secret for a variable. Needs Compose 2.30.
    environment:
      UPDRAFT_RAW_ENV_FILE: "1"
      UPDRAFT_CONFIG: /app/config.toml
      UPDRAFT_SECRETS_DIR: /run/secrets
      UPDRAFT_REDIS_URL: redis://redis:6379/0
      UPDRAFT_DASHBOARD_HOST: 0.0.0.0
    ports: ["127.0.0.1:8470:8470"]
    volumes:
      - ./config.toml:/app/config.toml:ro
      - ./secrets:/run/secrets:ro
      - ledger:/app/data
    tmpfs: [/tmp]
    networks: [default, queue]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8470/healthz')"]
      interval: 1m
      timeout: 20s
      start_period: 2m

  # It publishes no port, and only the bot shares its network.
  redis:
    <<: *service
    image: redis:8-alpine
    command: [redis-server, --appendonly, "yes", --save, ""]
    volumes:
      - queue:/data
    networks: [queue]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 10s
      timeout: 5s

networks:
  queue:
    internal: true

volumes:
  ledger:
  queue:
