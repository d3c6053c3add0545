# Stands in for a reset tool, a setup package and a workload. It touches no device.
ARG BASE=docker.io/library/python:3.13-slim
FROM ${BASE}
COPY record make-root /usr/local/bin/
RUN ln -s record /usr/local/bin/xpu-smi
ENTRYPOINT ["record"]
