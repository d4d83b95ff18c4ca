services:
  melonserve:
    build: .
    ports:
      - "127.0.0.1:${MELONSERVE_PORT:-8000}:8000"
    environment:
      # Unset, the first start writes a key to /data/admin.key.
      MELONSERVE_ADMIN_KEY: ${MELONSERVE_ADMIN_KEY:-}
      MELONSERVE_DEMO: ${MELONSERVE_DEMO:-}
      MELONSERVE_WORKERS: ${MELONSERVE_WORKERS:-}
    volumes:
      - data:/data
    read_only: true
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    restart: unless-stopped

volumes:
  data:
