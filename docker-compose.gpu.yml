# docker compose -f docker-compose.yml -f docker-compose.gpu.yml up --detach --build
services:
  worker:
    build:
      args:
        EXTRAS: torch
    environment:
      DOGBOT_DEVICE: cuda
      DOGBOT_MODEL: ${DOGBOT_MODEL:-large}
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: 1, capabilities: [gpu] }
