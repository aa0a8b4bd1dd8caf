# Every service and command but training: the lab extra, and so torch, is left out.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY shared shared
COPY services services
COPY lab lab
COPY cli cli
RUN python -m venv /opt/coilwatch \
 && /opt/coilwatch/bin/pip install --no-cache-dir --constraint constraints.txt ".[opcua]"

FROM ${BASE}
COPY --from=build /opt/coilwatch /opt/coilwatch
# A new named volume takes its owner from the folder that it covers.
RUN useradd --uid 10001 --user-group --home-dir /var/lib/coilwatch --create-home coilwatch
ENV PATH=/opt/coilwatch/bin:$PATH
# By number, or Kubernetes cannot tell that it is not root.
USER 10001:10001
WORKDIR /var/lib/coilwatch
ENTRYPOINT ["coilwatch"]
CMD ["--help"]
