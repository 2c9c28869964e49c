"""Rewrite each stage's code deps in dvc.yaml from what it imports: python -m scripts.list_deps"""

import re

from longtail import architectures
from tests.imports import ROOT, closure

# Listed as folders, since most stages that import from one import all of it.
FOLDERS = ("longtail/runtime", "longtail/corpora/tables", "longtail/text/normalising")


def code_of(stage: str, listed: list[str]) -> list[str]:
    modules = [f"stages.{stage}"]
    if stage == "configure":  # it fingerprints every architecture
        modules += map(architectures.module_name, architectures.names())
        modules += [f"longtail.training.{arch}" for arch in architectures.ESTIMATORS]
    others = {dep for dep in listed if not dep.endswith(".py")}
    files = others | {file for module in modules for file in closure(module)[0]}
    folders = (*others, *FOLDERS)
    deps = {next((f for f in folders if file.startswith(f"{f}/")), file) for file in files}
    return sorted(deps, key=lambda dep: (dep.startswith("longtail"), dep))


def rewrite(stage: re.Match[str]) -> str:
    lines = re.findall(r"- (\S+)", stage["deps"])
    code = [dep for dep in lines if dep.startswith(("longtail/", "stages/"))]
    deps = [dep for dep in lines if dep not in code] + code_of(stage["name"], code)
    return stage["head"] + "".join(f"      - {dep}\n" for dep in deps)


if __name__ == "__main__":
    pattern = (
        r"(?P<head>cmd: python -m stages\.(?P<name>\w+)\n.*?    deps:\n)(?P<deps>(      - \S+\n)+)"
    )
    path = ROOT / "dvc.yaml"
    path.write_text(re.sub(pattern, rewrite, path.read_text(), flags=re.DOTALL))
