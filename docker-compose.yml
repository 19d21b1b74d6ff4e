# docs/deploy.md explains the variables.
x-textuality: &textuality
  build: .
  init: true
  environment:
    TEXTUALITY_DATABASE_URL: postgresql://textuality@database/textuality
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    TEXTUALITY_TOKEN: ${TEXTUALITY_TOKEN:-}
  volumes:
    - &images ${IMAGES:?name the folder with the images}:/images:ro
    - index:/index
  depends_on:
    database:
      condition: service_healthy

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: textuality
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes:
      - catalog:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, textuality]
      interval: 2s
      retries: 30

  service:
    <<: *textuality
    restart: unless-stopped
    command: [textuality, serve, --create, --host, 0.0.0.0]
    stop_grace_period: 30s
    ports:
      - 127.0.0.1:8000:8000

  indexer:
    <<: *textuality
    profiles: [job]
    entrypoint: [textuality, index, /images]
    command: []

  scheduler:
    build: .
    init: true
    profiles: [dask]
    command: [dask, scheduler, --no-dashboard]

  worker:
    build: .
    init: true
    profiles: [dask]
    command: [dask, worker, "tcp://scheduler:8786", --nthreads, "1", --nworkers, "${DASK_WORKERS:-2}", --no-dashboard]
    volumes:
      - *images

volumes:
  catalog:
  index:
