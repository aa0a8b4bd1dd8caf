PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -c constraints.txt
export OPENBLAS_NUM_THREADS ?= 1
export PATH := $(CURDIR)/.tools/conda/bin:$(PATH):/usr/sbin

.PHONY: demo test setup stack kafka lint generate models

demo: .venv/.serving
	@$(BIN)/coilwatch demo

# With more threads than cores, torch spins and takes ten times as long.
test: setup lint
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

setup: .venv/.lab kafka
	@tools/install-programs.sh tests

stack: .venv/.serving kafka
	@exec $(BIN)/python -m tools.stack $(if $(MODELS),--models "$(MODELS)")

kafka: .tools/kafka/.fetched

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	buf lint proto

generate: .venv/.lab
	$(BIN)/python -m grpc_tools.protoc -Icoilwatch/generated=proto \
		--python_out=shared --pyi_out=shared --grpc_python_out=shared proto/coilwatch.proto
	$(BIN)/python -m tools.schemas
	$(BIN)/python -m tools.chart_topics
	$(BIN)/python -m tools.dashboards

models: .venv/.lab
	$(BIN)/python -m coilwatch_lab.build_shipped

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt uv

.venv/.serving: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -e .
	@touch $@

.venv/.lab: .venv/.serving
	$(INSTALL) -e '.[lab,dev]'
	@touch $@

.tools/kafka/.fetched: tools/kafka-pom.xml
	@tools/install-programs.sh kafka
	@touch $@
