FROM python:3.11-slim-bookworm AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY bot bot
COPY pipeline pipeline
RUN --mount=type=cache,target=/root/.cache/pip \
    python -m venv /opt/updraft && /opt/updraft/bin/pip install --constraint constraints.txt .
# The image holds the default encoder, so that a container needs no hub.
RUN HF_HOME=/opt/updraft/huggingface /opt/updraft/bin/python -c \
    "from pipeline import encoder, settings; encoder.load_encoder(settings.ForecastSettings().encoder)" \
    && chmod -R a+rX /opt/updraft/huggingface

FROM python:3.11-slim-bookworm
# A new volume takes its owner from /app/data.
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp updraft \
    && mkdir /app \
    && install -d -o updraft -g updraft -m 700 /app/data
COPY --from=build /opt/updraft /opt/updraft
ENV PATH=/opt/updraft/bin:$PATH PYTHONUNBUFFERED=1 HF_HOME=/opt/updraft/huggingface
USER 10001:10001
WORKDIR /app
VOLUME /app/data
ENTRYPOINT ["updraft"]
CMD ["run"]
