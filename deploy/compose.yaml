# Replicas behind nginx. The variables are listed in docs/deployment.md.
name: beamgap

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 25s # Above the replicas' --grace of 20.

services:
  beamgap:
    <<: *confined
    image: beamgap:${TARGET:-tables}
    pull_policy: build # An image of this name in a public registry would be a stranger's.
    build:
      context: ..
      target: ${TARGET:-tables}
      args: [BASE_IMAGE, TORCH_INDEX, TORCH_WHEEL]
    environment:
      BEAMGAP_API_KEY: ${BEAMGAP_API_KEY:?Set it to the key that callers must send.}
      BEAMGAP_MODEL: ${BEAMGAP_MODEL:-}
      BEAMGAP_CORS_ORIGIN: ${BEAMGAP_CORS_ORIGIN:-}
      HF_TOKEN: ${HF_TOKEN:-}
      HF_HUB_OFFLINE: ${HF_HUB_OFFLINE:-0}
    volumes: ["models:/models"]
    tmpfs: ["/tmp:size=64m,mode=1777"]
    deploy:
      replicas: ${REPLICAS:-2}
      resources:
        # A replica sizes its threads and its admission from these. Without them, each would count on the whole host.
        limits:
          cpus: ${CPUS:-2}
          memory: ${MEMORY:-4g}

  proxy:
    <<: *confined
    image: nginx:stable-alpine
    user: nginx
    entrypoint: [nginx, -g, "daemon off;"]
    ports: ["${PUBLISH:-127.0.0.1:8000}:8080"]
    volumes: ["./nginx.conf:/etc/nginx/nginx.conf:ro"]
    tmpfs: ["/tmp:size=512m,mode=1777"] # Large bodies wait here, so that they can be sent again.
    depends_on:
      beamgap:
        condition: service_healthy
        restart: true # nginx looks the replicas' addresses up only when it starts.

volumes:
  models:
