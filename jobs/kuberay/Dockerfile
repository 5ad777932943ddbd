# From the repository's root:
#     docker build -f jobs/kuberay/Dockerfile -t REGISTRY/matchrep:0.3.0 .
FROM python:3.11-slim-bookworm

# bubblewrap is the sandbox. KubeRay's health probes use wget.
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap wget \
    && rm -rf /var/lib/apt/lists/*

COPY requirements.lock pyproject.toml README.md LICENSE /src/
COPY conf /src/conf
COPY pipeline /src/pipeline
RUN pip install --no-cache-dir --constraint /src/requirements.lock /src

RUN useradd --create-home --uid 1000 matchrep
USER 1000
WORKDIR /home/matchrep

# KubeRay runs `ray start` itself. With this file in its home, Ray does not ask which cloud it is in.
RUN echo '{}' > ray_bootstrap_config.yaml
ENV RAY_USAGE_STATS_ENABLED=0
