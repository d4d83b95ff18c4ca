# PostgreSQL, two replicas behind nginx, and two workers. See docs/scaling.md.
name: melonserve-cluster

x-melonserve: &melonserve
  build: .
  environment:
    MELONSERVE_DATABASE_URL: postgresql://melonserve@database/melonserve
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD to a long random text}
    MELONSERVE_ADMIN_KEY: ${MELONSERVE_ADMIN_KEY:?Set MELONSERVE_ADMIN_KEY to a long random text}
    MELONSERVE_WORKERS: ${MELONSERVE_WORKERS:-}
  depends_on:
    database:
      condition: service_healthy
  deploy:
    replicas: 2
  read_only: true
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  restart: unless-stopped

services:
  database:
    image: postgres:17
    environment:
      POSTGRES_USER: melonserve
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD to a long random text}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=melonserve]
      interval: 2s
      retries: 30
    restart: unless-stopped

  replica:
    <<: *melonserve

  worker:
    <<: *melonserve
    command: [worker]
    healthcheck:
      disable: true

  proxy:
    image: nginx:stable
    ports:
      - "127.0.0.1:${MELONSERVE_PORT:-8000}:80"
    configs:
      - source: proxy
        target: /etc/nginx/conf.d/default.conf
    depends_on:
      replica:
        condition: service_healthy
        restart: true
    restart: unless-stopped

configs:
  proxy:
    content: |
      # The name stands for every replica that exists when nginx starts.
      upstream replicas {
          server replica:8000;
          keepalive 64;
      }
      server {
          listen 80;
          client_max_body_size 1g;
          location / {
              proxy_pass http://replicas;
              proxy_http_version 1.1;
              proxy_set_header Connection "";
              proxy_set_header Host $$http_host;
              proxy_connect_timeout 2s;
              proxy_read_timeout 1h;
          }
      }

volumes:
  database:
