# The Python to make the environment with. If empty, the first supported one on PATH is taken.
PYTHON ?=
VENV ?= .venv
READY := $(VENV)/.ready
# An index of torch builds, to take another than the platform's usual one. See docs/tutorial.md.
# The file READY holds the one that the last set-up used.
INSTALLED_INDEX := $(shell if [ -f "$(READY)" ]; then read -r index < "$(READY)"; echo "$$index"; fi)
TORCH_INDEX ?= $(INSTALLED_INDEX)
# Further changes to params.yaml for a detector, as in SETTINGS="seed=1 train.flag_rate=0.02".
SETTINGS ?=

BIN := $(abspath $(VENV))/bin
LOWEST := $(abspath $(VENV))/lowest
LOWEST_READY := $(VENV)/lowest/.ready
UV_INSTALL := "$(LOWEST)/bin/uv" pip install --python "$(LOWEST)/bin/python"
PYTEST := -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder
# DVC runs each stage with the `python` on PATH.
export PATH := $(BIN):$(PATH)
# Set-up leaves each module to be compiled at its first import, and that must be kept.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run setup demo detector multilingual test test-quick test-lowest test-gpu lint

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

# To pip, every build of torch is the same version, so it would keep the one that it has.
ifneq ($(TORCH_INDEX),$(INSTALLED_INDEX))
.PHONY: $(READY)
REINSTALL := --force-reinstall
endif

$(READY): requirements.txt pyproject.toml
	@sh scripts/make_venv.sh "$(VENV)" "$(PYTHON)"
	$(if $(TORCH_INDEX)$(REINSTALL),"$(BIN)/python" -m pip install $(REINSTALL) $(if $(TORCH_INDEX),--index-url "$(TORCH_INDEX)") "$$(grep '^torch==' requirements.txt)")
	"$(BIN)/python" -m pip install --no-compile --requirement requirements.txt
	"$(BIN)/python" -m pip install --no-deps --editable .
	@echo "$(TORCH_INDEX)" > "$@"

demo: $(READY)
	sh scripts/demo.sh

detector multilingual: $(READY)
	python -m scripts.detector $@ $(SETTINGS)

lint: $(READY)
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy" --num-workers 2

test: lint
	"$(BIN)/python" $(PYTEST)

test-quick: $(READY)
	"$(BIN)/python" $(PYTEST) -m "not slow"

test-lowest: $(LOWEST_READY)
	"$(LOWEST)/bin/python" $(PYTEST)

# Each direct dependency at the lowest version that pyproject.toml allows and that has a wheel for
# this Python. (antlr4, which DVC needs, has no wheel at all.) The environment starts afresh, since
# uv keeps any installed version that is still allowed. The development tools have no lowest
# versions, so they come afterwards, at their newest.
$(LOWEST_READY): pyproject.toml
	rm -rf "$(LOWEST)"
	@sh scripts/make_venv.sh "$(LOWEST)" "$(PYTHON)"
	"$(LOWEST)/bin/python" -m pip install uv
	$(if $(TORCH_INDEX),$(UV_INSTALL) --no-deps --index-url "$(TORCH_INDEX)" "$$(grep -o 'torch>=[0-9.]*' pyproject.toml | tr '>' '=')")
	$(UV_INSTALL) --resolution lowest-direct --only-binary :all: --no-binary antlr4-python3-runtime \
		--requirement pyproject.toml --extra onnx --extra int8 --extra ray --extra serve
	$(UV_INSTALL) --editable ".[dev]"
	touch "$@"

test-gpu: $(READY)
	"$(BIN)/python" -m pytest tests/test_cuda.py --require-cuda
