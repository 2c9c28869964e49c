from typing import Annotated

from typer import Option

import longtail
from longtail.cli import options
from longtail.runtime.extras import require_extra


def serve(
    model_folder: options.ModelFolder,
    host: Annotated[str, Option(help="The address to listen at.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    allow_no_key: Annotated[
        bool, Option("--allow-no-key", help="Let other machines call without an API key.")
    ] = False,
    threshold: options.Threshold = None,
    device: options.Device = "auto",
    precision: options.Precision = "fp32",
) -> None:
    """Score posts over HTTP, also as a stand-in for Perspective API.

    If LONGTAIL_API_KEY is set, callers must send that key. The page /docs lists the routes.

    Example: longtail serve models/detector --port 8000
    """
    for module in ("fastapi", "fastapi_offline", "prometheus_client", "uvicorn"):
        require_extra(module, "serve", "longtail serve")

    from longtail.runtime.processor import keep_freed_memory
    from longtail.scoring.folder import scoring_fingerprint
    from longtail.serving import running
    from longtail.serving.service import Service

    key = running.api_key()
    with running.listen(*running.resolve(host, port, bool(key) or allow_no_key)) as listener:
        keep_freed_memory()
        model = longtail.load(model_folder, device=device, precision=precision)
        model = model if threshold is None else model.with_threshold(threshold)
        model.predict_proba(["A first post, so that no caller waits for the word lists to load."])
        running.run(Service(model, scoring_fingerprint(model_folder)), listener, key)
