# Build from the repository's root: docker build --file docker/Dockerfile --tag beltsite .
FROM python:3.13-slim AS build
WORKDIR /source
RUN pip install --no-cache-dir uv==0.14.0
COPY . .
RUN uv build --wheel --out-dir /wheels \
    && python -m venv --without-pip /opt/beltsite/venv \
    && uv pip install --python /opt/beltsite/venv --torch-backend cpu --compile-bytecode \
        --constraint constraints.txt /wheels/*.whl
# Brings pg_dump and pg_restore for backups, and lets `beltsite up` run the whole site in one container.
RUN BELTSITE_PROGRAMS_DIR=/opt/beltsite/programs /opt/beltsite/venv/bin/beltsite fetch

FROM python:3.13-slim
COPY --from=build /opt/beltsite /opt/beltsite
RUN useradd --uid 10001 --create-home beltsite && install -d -o beltsite -g beltsite -m 700 /data /backups
USER 10001
ENV PATH=/opt/beltsite/venv/bin:$PATH \
    BELTSITE_DATA_DIR=/data \
    BELTSITE_PROGRAMS_DIR=/opt/beltsite/programs \
    MALLOC_ARENA_MAX=2 \
    PYTHONUNBUFFERED=1
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["beltsite"]
CMD ["up", "--host=0.0.0.0"]
