# A leader and a standby, two replicas, and what they need. See docs/deployment.md.
name: timepoint

x-timepoint: &timepoint
  build: ..
  restart: unless-stopped
  # As process 1, a standby would not hear a stop.
  init: true
  stop_grace_period: 30s

services:
  server:
    <<: *timepoint
    scale: 2
    depends_on: [postgres, redis, mosquitto]
    environment:
      TIMEPOINT_GTFS: ${GTFS_URL:?}
      TIMEPOINT_ADMIN_TOKEN: ${ADMIN_TOKEN:?}
      TIMEPOINT_DATABASE: postgres://timepoint:${PASSWORD:?}@postgres/timepoint
      TIMEPOINT_REDIS: redis://:${PASSWORD:?}@redis
      TIMEPOINT_BROKER: mqtt://timepoint:${PASSWORD:?}@mosquitto
      TIMEPOINT_PROXIES: &private 10.0.0.0/8,172.16.0.0/12,192.168.0.0/16

  replica:
    <<: *timepoint
    scale: 2
    depends_on: [redis]
    command: [serve, --replica]
    environment:
      TIMEPOINT_REDIS: redis://:${PASSWORD:?}@redis
      TIMEPOINT_PROXIES: *private

  proxy:
    image: haproxy:3.0
    restart: unless-stopped
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]

  mosquitto:
    image: eclipse-mosquitto:2
    restart: unless-stopped
    ports: ["127.0.0.1:1883:1883"]
    volumes:
      - ./mosquitto.conf:/mosquitto/config/mosquitto.conf
      - ./mosquitto.acl:/mosquitto/config/mosquitto.acl
      - ./passwords:/mosquitto/config/passwords
      - mosquitto:/mosquitto/data

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: timepoint
      POSTGRES_PASSWORD: ${PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]

  # It needs no disk: the leader writes it all again.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${PASSWORD:?}"]

volumes:
  mosquitto:
  postgres:
