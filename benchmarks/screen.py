"""Compare settings over seeds on validation tweets alone. No test set is scored.

python -m benchmarks.screen studies/best/screen.yaml WORK [VARIANT ...]

Each run keeps its model and its result under WORK, so the command resumes, and several copies of it
share the runs between them. Without variants it runs them all. It ends with a table.
"""

import argparse
import shutil
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from filelock import FileLock, Timeout
from safetensors.numpy import load_file, save_file

import longtail
from longtail.analysis import metrics
from longtail.behaviour.evasion import disguise
from longtail.corpora.splits import Splits
from longtail.runtime.console import reporting_errors
from longtail.runtime.outputs import read_json, write_json, write_text
from longtail.runtime.params import Params
from longtail.shards import read_shards
from longtail.text.normalising.profiles import normaliser
from longtail.training.adapting import adapt
from longtail.training.calibrating import choose_thresholds, fit_calibration

DISGUISES = ("look_alikes", "zero_width", "leetspeak", "spaced_letters", "misspelling")


def run_stages(plan: dict[str, Any], changes: dict[str, Any], out: Path, *stages: str) -> None:
    values = yaml.safe_load(Path(plan["params"]).read_text(encoding="utf-8"))
    for key, value in (plan["changes"] | changes).items():
        *parents, last = key.split(".")
        reduce(dict.__getitem__, parents, values)[last] = value
    write_text(out / "params.yaml", yaml.safe_dump(values))
    for stage in stages:
        import_module(f"stages.{stage}").main(Params(out / "params.yaml"), out)


def link(path: Path, target: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(target.resolve())


def finished(work: Path, name: str, seed: int) -> Path:
    """Another run's model, once whoever is training it is done."""
    with FileLock(work / f"{name}.{seed}.lock"):
        return work / name / str(seed) / "model"


def train(plan: dict[str, Any], name: str, seed: int, work: Path) -> list[Path]:
    variant, out = plan["variants"][name], work / name / str(seed)
    changes = {"seed": seed, **variant.get("changes", {})}
    for folder in ("normalised", "pool"):
        link(out / "data" / folder, work / "data" / folder)
    if "average" in variant:
        pair = [finished(work, variant["of"], each % 3) for each in (seed, seed + 1)]
        if variant["average"] == "models":
            return pair
        shutil.copytree(pair[0], out / "model", dirs_exist_ok=True)
        first, second = (load_file(folder / "model.safetensors") for folder in pair)
        mean = {key: (first[key] + second[key]) / 2 for key in first}
        save_file(mean, out / "model/model.safetensors", {"format": "pt"})
        return [out / "model"]
    if "start" in variant:
        changes["model.bert.checkpoint"] = str(finished(work, variant["start"], seed).resolve())
    if "adapt" in variant:
        with FileLock(work / "adapted.lock"):
            if not (work / "adapted/tokenizer.json").exists():
                stages = ("configure", "fetch", "hydrate", "split", "pool")
                run_stages(plan, {"pool.limit": variant["adapt"]}, work / "adapting", *stages)
                shards = read_shards(work / "adapting/data/pool", ["text"])
                texts = [normaliser("light")(t) for s in shards for t in s["text"].to_pylist()]
                checkpoint = Params(out.parents[1] / "params.yaml").get(
                    "model.bert.checkpoint", str
                )
                adapt(checkpoint, texts, work / "adapted")
        changes["model.bert.checkpoint"] = str((work / "adapted").resolve())
    if "teacher" in variant:
        source = variant["teacher"]
        own = seed if seed in plan["variants"][source].get("seeds", plan["seeds"]) else 0
        teacher = finished(work, source, own).parent
        with FileLock(teacher / "labels.lock"):
            if not (teacher / "data/pseudo_labels").exists():
                import_module("stages.pseudo_label").main(Params(teacher / "params.yaml"), teacher)
        link(out / "data/pseudo_labels", teacher / "data/pseudo_labels")
    role, stage = ("student", "retrain") if "teacher" in variant else ("teacher", "train")
    run_stages(plan, changes, out, "configure", "embed", stage)
    link(out / "model", out / "models" / role)
    return [out / "model"]


def validate(folders: list[Path], splits: Splits, disguises: bool) -> dict[str, float]:
    models = [longtail.load(folder, precision="auto") for folder in folders]
    texts, labels = splits.validation["text"].to_pylist(), splits.validation["label"].to_numpy()
    hate = [splits.classes.index(name) for name in splits.hate_classes]

    def score(texts: list[str]) -> np.ndarray:
        return np.mean([model.predict_proba(texts) for model in models], axis=0)

    calibration = fit_calibration(found := score(texts), labels)
    found = calibration.apply(found)
    thresholds = choose_thresholds(found, labels, hate, "macro_f1")
    predicted = (found / thresholds).argmax(axis=1)
    result = metrics.headline(metrics.confusion(labels, predicted, len(splits.classes)), hate)
    result["log_loss"] = float(-np.log(found[np.arange(len(labels)), labels]).mean())
    hateful = np.flatnonzero(np.isin(labels, hate))
    for kind in DISGUISES if disguises else ():
        found = calibration.apply(score([disguise(texts[row], kind) for row in hateful]))
        caught = np.isin((found / thresholds).argmax(axis=1), hate).sum()
        result[kind] = float(caught / np.isin(predicted[hateful], hate).sum())
    return result


def table(plan: dict[str, Any], work: Path) -> str:
    columns = ("macro_f1", "log_loss", *DISGUISES)
    lines = [" | ".join(["variant", "seeds", *columns]), "|".join(["---"] * (len(columns) + 2))]
    for name in plan["variants"]:
        results = [read_json(path) for path in sorted(work.glob(f"{name}/*/result.json"))]
        cells = [name, str(len(results))]
        for column in columns:
            values = [result[column] for result in results if column in result]
            spread = f" ± {np.std(values, ddof=1):.3f}" if len(values) > 1 else ""
            cells.append(f"{np.mean(values):.3f}{spread}" if values else "")
        lines.append(" | ".join(cells))
    return "\n".join(f"| {line} |" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plan", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("variants", nargs="*")
    arguments = parser.parse_args()
    plan, work = yaml.safe_load(arguments.plan.read_bytes()), arguments.work
    work.mkdir(parents=True, exist_ok=True)
    with FileLock(work / "data.lock"):
        if not (work / "data/pool").exists():
            run_stages(
                plan, {}, work, "configure", "fetch", "hydrate", "split", "normalise", "pool"
            )
    for name in arguments.variants or plan["variants"]:
        variant = plan["variants"][name]
        for seed in variant.get("seeds", plan["seeds"]):
            result = work / name / str(seed) / "result.json"
            try:
                lock = FileLock(work / f"{name}.{seed}.lock").acquire(timeout=0)
            except Timeout:
                continue
            with lock:
                if not result.exists():
                    folders, splits = (
                        train(plan, name, seed, work),
                        Splits.load(work / "data/splits"),
                    )
                    write_json(result, validate(folders, splits, variant.get("disguises", False)))
    print(table(plan, work))


if __name__ == "__main__":
    with reporting_errors():
        main()
