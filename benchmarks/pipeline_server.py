"""The plain handler round `transformers.pipeline` that `benchmarks.web_server` compares with."""

import argparse
from typing import Annotated, Any

import uvicorn
from fastapi import Body, FastAPI
from transformers import pipeline


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--port", type=int, default=0)
    arguments = parser.parse_args()
    app, classify = FastAPI(), pipeline("text-classification", arguments.model, device="cpu")

    @app.post("/predict")
    def predict(texts: Annotated[list[str], Body(embed=True)]) -> Any:
        return classify(texts, truncation=True)

    @app.post("/predict-in-turn")
    async def predict_in_turn(texts: Annotated[list[str], Body(embed=True)]) -> Any:
        return classify(texts, truncation=True)

    uvicorn.run(
        app, host="127.0.0.1", port=arguments.port, log_level="error", timeout_keep_alive=75
    )


if __name__ == "__main__":
    main()
