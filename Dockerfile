# Serves the BERT or RoBERTa model folder that is mounted at /model. See docs/deploying.md.
FROM python:3.13-slim

WORKDIR /source
RUN --mount=type=bind,source=requirements-light.txt,target=requirements-light.txt \
    pip install --no-cache-dir --no-compile --requirement requirements-light.txt
RUN --mount=type=bind,target=. pip install --no-cache-dir --no-deps .

USER 65534
EXPOSE 8000
# It does not start without LONGTAIL_API_KEY. Any arguments of `docker run` are further options.
ENTRYPOINT ["longtail", "serve", "/model", "--host", "0.0.0.0"]
