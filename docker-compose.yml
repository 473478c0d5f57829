# Needs Compose 2.24 or newer. docs/operations.md describes this file and its variants.
name: dogbot

x-service: &service
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  ulimits: { core: 0 } # a core dump would put photos on a disk
  logging:
    driver: local # it rotates

x-redis: &redis
  <<: *service
  image: redis:7.4-alpine
  user: redis
  networks: [redis]
  healthcheck:
    test: redis-cli ping | grep -q PONG
    interval: 2s
    start_period: 2m

x-dogbot: &dogbot
  <<: *service
  build:
    context: .
    args:
      EXTRAS: ${EXTRAS:-}
  env_file:
    - { path: .env, required: false }
  networks: [default, redis]
  stop_grace_period: 30s
  depends_on:
    redis: { condition: service_healthy }
    redis-jobs: { condition: service_healthy }

# These outrank .env, whose paths and addresses are the host's.
x-environment: &environment
  DOGBOT_REDIS_URL: redis://redis:6379
  DOGBOT_JOBS_REDIS_URL: redis://redis-jobs:6379
  DOGBOT_DATA_DIR: /data
  DOGBOT_CACHE_DIR: /models/dogbot
  DOGBOT_BOT_MONITOR_PORT: 9180
  DOGBOT_WORKER_MONITOR_PORT: 9180

x-ready: &ready
  test:
    - CMD
    - python
    - -c
    - import http.client as h; c = h.HTTPConnection('127.0.0.1', 9180); c.request('GET', '/ready'); raise SystemExit(c.getresponse().status != 200)
  interval: 10s
  timeout: 5s

services:
  redis: # updates, history and settings
    <<: *redis
    command:
      - sh
      - -c
      - |
        # A power cut can leave zeros at the end of the append-only file, which Redis refuses.
        for file in appendonlydir/*.incr.aof; do
          if [ -s "$$file" ] && [ -z "$$(tail -c 1 "$$file" | tr '\n' n | tr -d '\0')" ]; then
            copy=damaged-$$(date +%Y%m%d-%H%M%S).aof
            echo "Repairing $$file. Delete its copy, $$copy, once all is well"
            cp "$$file" "$$copy" && echo y | redis-check-aof --fix "$$file"
          fi
        done
        exec redis-server --appendonly yes --appendfsync always --aof-use-rdb-preamble no --save "" "$$@"
    volumes: [data:/data]

  redis-jobs: # photos on their way to a worker: never written down
    <<: *redis
    command: [redis-server, --appendonly, "no", --crash-log-enabled, "no", --save, ""]
    read_only: true
    tmpfs: [/data]

  bot:
    <<: *dogbot
    command: [bot]
    environment:
      <<: *environment
      DOGBOT_TOKEN: ${DOGBOT_TOKEN:?put the token from @BotFather in .env, as in .env.example}
    volumes: [models:/models] # for the cache of breed photos
    healthcheck:
      <<: *ready
      start_period: 30m # it is ready only once a worker is

  worker:
    <<: *dogbot
    command: [worker]
    environment:
      <<: *environment
      DOGBOT_TOKEN: ""
      DOGBOT_WEBHOOK_SECRET: ""
    volumes: [models:/models]
    healthcheck:
      <<: *ready
      start_period: 30m # the first start downloads and compiles the model

networks:
  redis:
    internal: true

volumes:
  data:
  models:
