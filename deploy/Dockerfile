FROM python:3.12-slim

COPY pyproject.toml README.md /source/
COPY sql /source/sql
COPY pose_pipeline /source/pose_pipeline
RUN pip install --no-cache-dir "/source[celery]" && rm -r /source

# Compose runs this as the study's owner, who has no home here and cannot write beside the package.
ENV DAGSTER_HOME=/dagster HOME=/tmp NUMBA_CACHE_DIR=/tmp/numba
COPY deploy/dagster.yaml workspace.yaml /dagster/
RUN useradd --uid 1000 lab && chmod 1777 /dagster
USER lab
WORKDIR /dagster
