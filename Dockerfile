ARG BASE=python:3.13-slim
ARG TARGETARCH

FROM ${BASE} AS portable
# numba keys its cache by processor. A fixed target lets kernels that were compiled here run on any other.
ENV PATH=/opt/melonserve/bin:$PATH \
    NUMBA_CACHE_DIR=/opt/melonserve/kernels \
    NUMBA_CPU_NAME=generic \
    NUMBA_CPU_FEATURES=""

FROM portable AS portable-arm64

# Polars needs such a processor already. Without its vector instructions, boosting takes half as long again.
FROM portable AS portable-amd64
ENV NUMBA_CPU_NAME=x86-64-v3

FROM portable${TARGETARCH:+-$TARGETARCH} AS base

FROM base AS build
RUN python -m venv /opt/melonserve
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY alembic alembic
COPY app app
COPY client client
COPY ml ml
RUN pip install --no-cache-dir --constraint constraints.txt ".[postgres]"
RUN python -P -m ml.warmup && chmod -R a+rX /opt/melonserve

FROM base
COPY --from=build /opt/melonserve /opt/melonserve
# Group 0 is for platforms that run images under a user of their own choosing.
RUN useradd --uid 10001 --no-create-home melonserve && install -d -o 10001 -g 0 -m 770 /data
ENV MELONSERVE_HOST=0.0.0.0 \
    MELONSERVE_PORT=8000 \
    MELONSERVE_DATA_DIR=/data \
    TMPDIR=/data
USER 10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['MELONSERVE_PORT'])); c.request('GET', '/health/ready'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["melonserve"]
CMD ["serve"]
