# A server, a worker and PostgreSQL. In this folder:
#
#   (umask 077; echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" > .env)
#   docker compose up --detach --build
#   docker compose logs server        # has the link to the set-up page
#
# Further SPRAG_... settings go into .env too.

x-sprag: &sprag
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  env_file: .env
  # Shared, so that the worker finds the App that the server's set-up page stores.
  volumes: ["data:/var/lib/sprag"]
  tmpfs: [/tmp]
  read_only: true
  cap_drop: [ALL]
  restart: unless-stopped
  # SPRAG_DRAIN_SECONDS, and the time that jobs get to stop after it.
  stop_grace_period: 40s
  depends_on:
    postgres:
      condition: service_healthy

x-database: &database
  SPRAG_DATABASE_URL: postgres://sprag:${POSTGRES_PASSWORD:?put it into .env}@postgres/sprag

services:
  server:
    <<: *sprag
    command: [serve]
    environment:
      <<: *database
      SPRAG_RECEIVE_ONLY: "true"
    # For a proxy on the host that ends TLS.
    ports: ["127.0.0.1:3000:3000"]
    security_opt: ["no-new-privileges:true"]

  worker:
    <<: *sprag
    command: [worker]
    environment: *database
    security_opt:
      - no-new-privileges:true
      # Bubblewrap makes a user namespace, mounts in it, and mounts a /proc of its own. Docker's defaults forbid each.
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: sprag
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it into .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    restart: unless-stopped
    healthcheck:
      # Over TCP, which the server that only initialises the database does not offer.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, sprag]
      interval: 5s
      start_period: 60s

volumes:
  data:
  postgres:
