# Any image with Python 3.11 or later and pip.
ARG BASE=docker.io/library/python:3.13-slim
FROM ${BASE}

# For a build without a network: --build-arg PIP_NO_INDEX=1, with the wheels in build/wheels.
ARG PIP_NO_INDEX=0
RUN --mount=type=bind,target=/src \
    python3 -m pip install --no-cache-dir --find-links /src/build/wheels --constraint /src/ci/constraints.txt /src

# Nothing is written at run time, so the root file system can be read-only. The user is a number for runAsNonRoot.
ENV PYTHONDONTWRITEBYTECODE=1 PYTHONUNBUFFERED=1
# Else glibc keeps freed memory for each thread: the largest page that it has read, and a cache of small blocks.
ENV GLIBC_TUNABLES=glibc.malloc.arena_max=1:glibc.malloc.mmap_threshold=131072:glibc.malloc.tcache_count=0
USER 65532:65532
ENTRYPOINT ["gpusteward"]
