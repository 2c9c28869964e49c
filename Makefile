PYTHON ?= python3
VENV ?= .venv
# An index of torch builds, to take another than the platform's usual one. See the README.
TORCH_INDEX ?=

BIN := $(abspath $(VENV))/bin
READY := $(VENV)/.ready
# DVC runs each stage with the `python` on PATH.
export PATH := $(BIN):$(PATH)
# Set-up leaves each module to be compiled at its first import, and that must be kept.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run setup demo test test-gpu lint

# Fetching into a scratch folder first tells "no data anywhere" (status 69) from other failures.
run: $(READY)
	@scratch=$$(mktemp -d); python -m stages.fetch --out "$$scratch"; status=$$?; rm -rf "$$scratch"; \
	if [ $$status -eq 69 ]; then \
		echo "The real data cannot be had here; the line above says how to supply it." >&2; \
		echo "Running the demo on the bundled sample instead." >&2; \
		sh scripts/demo.sh; \
	elif [ $$status -eq 0 ]; then dvc repro; \
	else exit $$status; fi

setup: $(READY)

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("longtail needs Python 3.11 or later; name one, as in: make PYTHON=python3.12")'
	test -x "$(BIN)/python" || $(PYTHON) -m venv "$(VENV)"
	$(if $(TORCH_INDEX),"$(BIN)/python" -m pip install --index-url "$(TORCH_INDEX)" "$$(grep '^torch==' requirements.txt)")
	"$(BIN)/python" -m pip install --no-compile --requirement requirements.txt
	"$(BIN)/python" -m pip install --no-deps --editable .
	touch "$@"

demo: $(READY)
	sh scripts/demo.sh

lint: $(READY)
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy" --num-workers 2

test: lint
	"$(BIN)/python" -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

test-gpu: $(READY)
	"$(BIN)/python" -m pytest tests/test_cuda.py --require-cuda
