# The dashboard, PostgreSQL and two more workers on one machine. docs/server.md says how to spread them over several.
#
#   export POSTGRES_PASSWORD=$(openssl rand -hex 24)    # and keep it
#   docker compose up --build --detach
#   docker compose exec dashboard grainlib user add NAME
#   docker compose run --rm --volume /mnt/backups/grainlib:/backup dashboard grainlib backup /backup

x-grainlib: &grainlib
  build: .
  init: true
  restart: unless-stopped
  environment:
    GRAINLIB_DATABASE_URL: postgresql://grainlib:${POSTGRES_PASSWORD:?Set it to letters and digits}@database/grainlib
  volumes:
    - files:/data
  depends_on:
    database:
      condition: service_healthy

services:
  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: grainlib
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it to letters and digits}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=grainlib"]
      interval: 5s
      retries: 20

  dashboard:
    <<: *grainlib
    ports:
      # For a reverse proxy on this machine, which adds TLS.
      - "127.0.0.1:8501:8501"

  worker:
    <<: *grainlib
    command: ["grainlib", "worker"]
    healthcheck:
      disable: true
    deploy:
      replicas: 2

volumes:
  database:
  files:
