# One image for both programs: the controller by default, and an agent with the command `agent`.
ARG PYTHON=python:3.12-slim

FROM ${PYTHON} AS build
COPY pyproject.toml README.md /source/
COPY actors /source/actors
COPY transport /source/transport
COPY zoomies /source/zoomies
RUN python -m venv /opt/venv && /opt/venv/bin/pip install --no-cache-dir /source

FROM ${PYTHON}
RUN useradd --uid 10001 --home-dir /var/lib/zoomies --no-create-home zoomies \
    && install -d -o zoomies -g zoomies -m 700 /var/lib/zoomies
COPY --from=build /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH \
    ZOOMIES_STATE_DIR=/var/lib/zoomies \
    ZOOMIES_SERVER_BIND=0.0.0.0:8080
USER 10001
VOLUME /var/lib/zoomies
EXPOSE 8080
ENTRYPOINT ["zoomies"]
CMD ["controller"]
