# Two targets: `tables` (the default) has no torch, and `cpu` also serves models. See docs/deployment.md.

# Any Debian-like image whose python3 is 3.15 or newer and has venv.
ARG BASE_IMAGE=python:3.15-slim


FROM ${BASE_IMAGE} AS builder
ENV PATH=/opt/venv/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN python3 -m venv /opt/venv
WORKDIR /source
COPY constraints.txt ./


FROM ${BASE_IMAGE} AS runtime
# torch looks its user up by number, so the user needs an entry.
RUN useradd --uid 10001 --user-group --home-dir /tmp --no-create-home beamgap \
    && install -d -o beamgap -g beamgap /models
# All of the container's addresses: who can reach it is decided by where its port is published.
ENV PATH=/opt/venv/bin:$PATH HF_HOME=/models BEAMGAP_HOST=0.0.0.0 BEAMGAP_PORT=8000
USER 10001:10001
VOLUME /models
EXPOSE 8000
# The start period leaves time to download the named models.
HEALTHCHECK --interval=10s --timeout=5s --start-period=10m CMD ["python", "-c", "import http.client, os; \
server = http.client.HTTPConnection('127.0.0.1', int(os.environ['BEAMGAP_PORT'])); \
server.request('GET', '/ready'); raise SystemExit(server.getresponse().status != 200)"]
ENTRYPOINT ["beamgap"]
CMD ["serve"]


FROM builder AS tables-builder
COPY pyproject.toml README.md ./
COPY schemas schemas
COPY service service
RUN pip install --constraint constraints.txt .


FROM runtime AS tables
COPY --from=tables-builder /opt/venv /opt/venv


FROM builder AS cpu-builder
# Give one: an index of CPU builds, or a wheel (its address, or its name in deploy/wheels).
# There is no default, because pip's own would bring gigabytes of CUDA.
ARG TORCH_INDEX
ARG TORCH_WHEEL
COPY deploy/wheels wheels
RUN if [ -n "$TORCH_WHEEL" ]; then \
        cd wheels && pip install --no-deps "$TORCH_WHEEL"; \
    elif [ -n "$TORCH_INDEX" ]; then \
        pip install --no-deps --constraint constraints.txt --index-url "$TORCH_INDEX" torch; \
    else \
        echo "The cpu target needs TORCH_INDEX or TORCH_WHEEL. See docs/deployment.md." >&2; exit 1; \
    fi
COPY pyproject.toml README.md ./
COPY schemas schemas
COPY service service
# Without torch's pin, which would replace a wheel of another version with the CUDA build.
RUN sed -i '/^torch==/d' constraints.txt && pip install --constraint constraints.txt '.[torch]'


FROM runtime AS cpu
COPY --from=cpu-builder /opt/venv /opt/venv


# The last stage is the default target. `tables` itself comes early, since the classic builder runs every
# stage before its target.
FROM tables
