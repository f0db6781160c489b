# ccl4j with a JDK, for a user who is not root. The targets are cann, cuda and emulator; see docs/containers.md.

# It has a JDK 25 in JAVA_HOME, which the targets copy. To build from source it needs Maven and apt too.
ARG BUILD_IMAGE=maven:3.9-eclipse-temurin-25
ARG CANN_IMAGE=ascendai/cann:8.5.0-910b-ubuntu22.04-py3.11
# This one brings NCCL 2.27.3. Before 2.26, an abort can hang.
ARG CUDA_IMAGE=nvidia/cuda:12.9.1-runtime-ubuntu24.04
ARG BASE_IMAGE=ubuntu:24.04

FROM ${BUILD_IMAGE} AS build
# 1 takes cli/target/ccl4j-all.jar as it is, and needs no network.
ARG PREBUILT=0
RUN [ "$PREBUILT" = 1 ] || { command -v cc && command -v make; } \
    || { apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev make; }
COPY . /src
RUN cd /src \
    && { [ "$PREBUILT" = 1 ] || { rm -rf cli/target && scripts/ccl4j --version; }; } \
    && install -D -m 755 cli/src/main/bin/ccl4j /opt/ccl4j/bin/ccl4j \
    && install -D -m 644 cli/src/main/bin/launch.sh /opt/ccl4j/lib/launch.sh \
    && install -D -m 644 cli/target/ccl4j-all.jar /opt/ccl4j/lib/ccl4j-all.jar \
    && cp -RL "$JAVA_HOME" /opt/ccl4j/runtime

# No target sets an entry point: the vendors' own prepare the environment, and then run the command.

FROM ${CANN_IMAGE} AS cann
COPY --from=build /opt/ccl4j /opt/ccl4j
RUN useradd --uid 10001 --create-home ccl4j
USER 10001
WORKDIR /home/ccl4j
ENV JAVA_HOME=/opt/ccl4j/runtime PATH=/opt/ccl4j/bin:/opt/ccl4j/runtime/bin:$PATH
ENV CCL4J_BACKEND=hccl CCL4J_AOT_CACHE=off
CMD ["ccl4j", "doctor"]

FROM ${CUDA_IMAGE} AS cuda
# Without these, NCCL quietly uses TCP between hosts that have InfiniBand or RoCE. An empty list needs no network.
ARG PACKAGES="libibverbs1 ibverbs-providers"
RUN [ -z "$PACKAGES" ] || { apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $PACKAGES \
    && rm -rf /var/lib/apt/lists/*; }
COPY --from=build /opt/ccl4j /opt/ccl4j
RUN useradd --uid 10001 --create-home ccl4j
USER 10001
WORKDIR /home/ccl4j
ENV JAVA_HOME=/opt/ccl4j/runtime PATH=/opt/ccl4j/bin:/opt/ccl4j/runtime/bin:$PATH
ENV CCL4J_BACKEND=nccl CCL4J_AOT_CACHE=off
CMD ["ccl4j", "doctor"]

FROM ${BASE_IMAGE} AS emulator
# What a C, C++ or Python project needs to build and run on the emulator. An empty list needs no network.
ARG PACKAGES="g++ make python3 python3-venv"
RUN [ -z "$PACKAGES" ] || { apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $PACKAGES \
    && rm -rf /var/lib/apt/lists/*; }
COPY --from=build /opt/ccl4j /opt/ccl4j
RUN useradd --uid 10001 --create-home ccl4j
USER 10001
WORKDIR /home/ccl4j
ENV JAVA_HOME=/opt/ccl4j/runtime PATH=/opt/ccl4j/bin:/opt/ccl4j/runtime/bin:$PATH
ENV CCL4J_EMULATE=1 CCL4J_AOT_CACHE=off
CMD ["ccl4j", "doctor"]
