# UNTESTED: Compose accepts this file, but it has not been run. The commands in it are tested outside containers.
#
#   export POSTGRES_PASSWORD=$(openssl rand -hex 16) API_SERVER_KEY=$(openssl rand -hex 32)
#   export ANTHROPIC_API_KEY=... PROJECT=~/api
#   docker compose up --build

x-depute: &depute
  build: { context: ../.., dockerfile: examples/cluster/Dockerfile }
  init: true
  restart: unless-stopped
  stop_grace_period: 40s
  depends_on:
    postgres: { condition: service_healthy }
  environment:
    DATABASE_URL: postgres://depute:${POSTGRES_PASSWORD:?}@postgres/depute
    ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:?}
    API_SERVER_KEY: ${API_SERVER_KEY:?}
    API_SERVER_HOST: 0.0.0.0
    # The containers share the project and the home, so they are one machine to depute.
    DEPUTE_HOST: compose
  volumes:
    - ${PROJECT:?}:/project
    - home:/home/node/.depute

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: depute
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: pg_isready -h 127.0.0.1 -U depute
      interval: 2s
      retries: 30

  server:
    <<: *depute
    command: serve --replace
    ports: ["127.0.0.1:8642:8642"]

  worker:
    <<: *depute
    command: worker --max-running 32
    deploy: { replicas: 3 }

volumes:
  database:
  home:
