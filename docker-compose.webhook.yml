# docker compose -f docker-compose.yml -f docker-compose.webhook.yml up --detach --build
services:
  bot:
    environment:
      DOGBOT_WEBHOOK_URL: ${DOGBOT_WEBHOOK_URL:?put the public HTTPS address of your proxy in .env}
      DOGBOT_WEBHOOK_HOST: 0.0.0.0
      DOGBOT_WEBHOOK_PORT: 8443
    ports:
      - 127.0.0.1:8443:8443 # for the HTTPS proxy on this machine
