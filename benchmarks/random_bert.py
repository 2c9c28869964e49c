"""Write a model folder of BERT-base's shape with random weights, for timing with no download.

    python -m benchmarks.random_bert tweets.txt /tmp/random-bert

Its word pieces are learnt from the tweets, so it reads fewer tokens a tweet than BERT-base does.
"""

import argparse
from pathlib import Path
from typing import Any

import torch
from transformers import BertConfig, BertForSequenceClassification, BertTokenizer

from benchmarks.tweets import distinct_texts
from longtail.core.params import Params
from longtail.models.folder import Description

CLASSES = ["NOT", "OFF"]


def write(folder: Path, texts: list[str], **shape: Any) -> None:
    config = BertConfig(id2label=dict(enumerate(CLASSES)), **shape)
    tokenizer = BertTokenizer().train_new_from_iterator(
        texts, config.vocab_size, show_progress=False
    )
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    BertForSequenceClassification(config).save_pretrained(folder)
    settings = Params(Path(__file__).parents[1] / "params.yaml").get("model.bert", dict)
    Description.of(
        arch="bert", settings=settings, classes=CLASSES, hate_classes=["OFF"], thresholds=[0.5, 0.5]
    ).save(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tweets", type=Path, nargs="+", help="files or folders of tweets")
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    write(arguments.folder, distinct_texts(arguments.tweets))


if __name__ == "__main__":
    main()
