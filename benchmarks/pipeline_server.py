"""The plain handler round `transformers.pipeline` that `benchmarks.web_server` compares with."""

import sys
from typing import Annotated, Any

import uvicorn
from fastapi import Body, FastAPI
from transformers import pipeline


def main(model: str, port: str) -> None:
    app, classify = FastAPI(), pipeline("text-classification", model, device="cpu")

    @app.post("/predict")
    def predict(texts: Annotated[list[str], Body(embed=True)]) -> Any:
        return classify(texts, truncation=True)

    @app.post("/predict-in-turn")
    async def predict_in_turn(texts: Annotated[list[str], Body(embed=True)]) -> Any:
        return classify(texts, truncation=True)

    uvicorn.run(app, host="127.0.0.1", port=int(port), log_level="error", timeout_keep_alive=75)


if __name__ == "__main__":
    main(*sys.argv[1:])
