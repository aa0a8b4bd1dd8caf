# `coilwatch run` in a container: docker compose --file deploy/compose/one-box.yml up --detach
name: coilwatch-box

services:
  box:
    image: coilwatch:0.2.0
    build: ../..
    command: [run, --settings, /etc/coilwatch/settings.toml]
    # The settings then mean what they do without a container: loopback is this machine alone.
    network_mode: host
    volumes:
      - ${COILWATCH_SETTINGS_FOLDER:-../systemd}:/etc/coilwatch:ro
      - state:/var/lib/coilwatch
    restart: unless-stopped
    stop_grace_period: 30s
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    logging:
      driver: local # which rotates
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:19460/healthz')"]
      interval: 30s

volumes:
  state:
