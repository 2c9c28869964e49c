"""List a release's public names, with each function's arguments, from its source.

python tests/released/list_names.py CHECKOUT > tests/released/names-RELEASE.txt
"""

import ast
import sys
from pathlib import Path


def public_names(body, prefix=""):
    for node in body:
        targets = getattr(node, "targets", [getattr(node, "target", None)])
        if isinstance(node, ast.FunctionDef) and (node.name[0] != "_" or node.name == "__init__"):
            positional = [a.arg for a in node.args.args if a.arg not in ("self", "cls")]
            keywords = [f"{a.arg}=" for a in node.args.kwonlyargs]
            yield f"{prefix}{node.name}({','.join(positional + keywords)})"
        elif isinstance(node, ast.ClassDef) and node.name[0] != "_":
            yield prefix + node.name
            yield from public_names(node.body, f"{prefix}{node.name}.")
        elif isinstance(node, ast.Assign | ast.AnnAssign) and not prefix:
            names = (name for target in targets for name in ast.walk(target))
            yield from (n.id for n in names if isinstance(n, ast.Name) and n.id[0] != "_")


if __name__ == "__main__":
    root = Path(sys.argv[1])
    for path in sorted([*root.glob("longtail/**/*.py"), *root.glob("stages/**/*.py")]):
        module = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
        if names := list(dict.fromkeys(public_names(ast.parse(path.read_bytes()).body))):
            print(module, *names)
