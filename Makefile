PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench bench-quality bench-softmax bench-scale bench-serving

demo: .venv/.installed
	$(BIN)/pagenerator demo

test: .venv/.installed-dev
	$(BIN)/pytest

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# CORNELL is the corpus's zip (default: cornell.zip in $PAGENERATOR_DATA); ARGS are further options.
BENCH_ARGS = $(if $(CORNELL),--cornell "$(CORNELL)") $(ARGS)

bench: .venv/.installed $(if $(findstring --ours-only,$(ARGS)),,.venv-eole/.installed)
	$(BIN)/python benchmarks/speed.py $(BENCH_ARGS)

bench-quality: .venv/.installed .venv-eole/.installed
	$(BIN)/python benchmarks/quality.py race $(BENCH_ARGS)

bench-softmax: .venv/.installed
	$(BIN)/python benchmarks/quality.py softmax $(BENCH_ARGS)

bench-scale: .venv/.installed
	$(BIN)/python benchmarks/scale.py $(ARGS)

bench-serving: .venv/.installed
	$(BIN)/python benchmarks/serving.py $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/.installed

# The peer has pins of its own, but gets the same torch. It imports aiohttp without declaring it.
.venv-eole/.installed: constraints.txt
	$(PYTHON) -m venv .venv-eole
	.venv-eole/bin/pip install --quiet --constraint constraints.txt eole==0.6.4 aiohttp
	touch $@
