"""Compare settings over seeds on validation tweets alone. No test set is scored.

python -m benchmarks.screen studies/best/screen.yaml WORK [VARIANT ...]

Each run keeps its model and its result under WORK, so the command resumes, and several copies of it
share the runs between them. Without variants it runs them all. It ends with a table.
A variant that names a `teacher`, which must come before it, is a student of that variant's model.
"""

import argparse
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from filelock import FileLock, Timeout

import longtail
from longtail.core import metrics
from longtail.core.console import reporting_errors
from longtail.core.files import read_json, write_json, write_text
from longtail.core.params import Params
from longtail.core.splits import Splits
from longtail.evaluation.behaviour.perturbations import disguise
from longtail.evaluation.metrics import headline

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


def train(plan: dict[str, Any], name: str, seed: int, work: Path) -> Path:
    variant, out = plan["variants"][name], work / name / str(seed)
    changes = {"seed": seed, **variant.get("changes", {})}
    for folder in ("splits", "normalised", "pool"):
        link(out / "data" / folder, work / "data" / folder)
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
    import_module("stages.package").main(Params(out / "params.yaml"), out, role)
    link(out / "model", out / "models" / role)
    return out / "model"


def validate(folder: Path, splits: Splits, disguises: bool) -> dict[str, float]:
    model = longtail.load(folder, precision="auto")
    texts, labels = splits.validation["text"].to_pylist(), splits.validation["label"].to_numpy()
    hate = [splits.classes.index(name) for name in splits.hate_classes]
    predicted = model.decide(found := model.predict_proba(texts))
    result = headline(metrics.confusion(labels, predicted, len(splits.classes)), hate)
    result["log_loss"] = float(-np.log(found[np.arange(len(labels)), labels]).mean())
    hateful = np.flatnonzero(np.isin(labels, hate))
    for kind in DISGUISES if disguises else ():
        disguised = model.predict(disguise(texts[row], kind) for row in hateful)
        caught = np.isin(disguised, splits.hate_classes).sum()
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
                    folder = train(plan, name, seed, work)
                    splits = Splits.load(work / "data/splits")
                    write_json(result, validate(folder, splits, variant.get("disguises", False)))
    print(table(plan, work))


if __name__ == "__main__":
    with reporting_errors():
        main()
