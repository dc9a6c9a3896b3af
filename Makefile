# Needs only Python 3.11 or newer. Name another interpreter with `make test PYTHON=python3.12`.
PYTHON ?= python3
VENV ?= .venv
WORKERS ?= 4
# Unit tests never wait, so more workers than cores would only add start-up time.
UNIT_WORKERS ?= auto
# For example: make test ARGS="tests/integration/webhook -k renew"
ARGS ?=

# The tests start the servers hundreds of times, and each start would compile every library again.
unexport PYTHONDONTWRITEBYTECODE

BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: bench check-install help setup demo unit test soak handovers gang-faults dra-faults kubectl-drains differential e2e e2e-kind lint format generate verify surface constraints

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "%-15s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

setup: $(INSTALLED) ## Make the virtual environment and fetch the control plane's programs
	@$(BIN)/python -m tools.fetch

demo: setup ## Pack, drain, refuse and move a gang on a local control plane
	@$(BIN)/reberth demo

unit: $(INSTALLED) ## Run the tests that need no control plane, the random ones on a sample
	@$(BIN)/python -m tools.fetch --for-tests
	REBERTH_SAMPLE_CASES=1 $(BIN)/pytest -n $(UNIT_WORKERS) --maxprocesses 8 --maxschedchunk 1 -m "not control_plane" $(ARGS)

test: $(INSTALLED) ## Run every test
	@$(BIN)/python -m tools.fetch --for-tests
	$(BIN)/pytest -n $(WORKERS) --dist loadgroup --no-loadscope-reorder $(ARGS)

differential: setup ## Set the fit rules against kube-scheduler on 3,000 random pods, and 1,200 with DRA
	$(BIN)/python -m tests.differential.compare $(ARGS)
	$(BIN)/python -m tests.differential.dra_compare $(DRA_ARGS)

soak: setup ## Run random drains and rollouts under faults; takes SEED=, DRAINS= and ROLLOUTS=
	$(BIN)/python -m tests.soak --seed $(or $(SEED),1) --drains $(or $(DRAINS),200) --rollouts $(or $(ROLLOUTS),24) $(ARGS)

handovers: setup ## Hand over room 200 times, against tolerant rivals and late schedulers
	$(BIN)/python -m tests.soak.handovers $(ARGS)

gang-faults: setup ## Kill, cancel and uninstall after every write of a gang's restart
	REBERTH_EVERY_WRITE=1 $(BIN)/pytest tests/integration/gangs/test_interruptions.py $(ARGS)

dra-faults: setup ## Kill the controller after every write of the tight drain with claims
	REBERTH_EVERY_WRITE=1 $(BIN)/pytest tests/integration/dra/test_drains.py -k survives $(ARGS)

kubectl-drains: setup ## Run the real kubectl drain 20 times on the tight cluster, against rivals
	REBERTH_KUBECTL_DRAINS=20 $(BIN)/pytest tests/integration/evictions/test_kubectl_drain.py $(ARGS)

bench: setup ## Run Reberth beside its peers; takes DATA=/path/to/data and ONLY=name
	@test -n "$(DATA)" || { echo 'Name the folder of data sets: make bench DATA=/path/to/data' >&2; exit 2; }
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[bench]'
	$(BIN)/python -m benchmarks --data "$(DATA)" $(ONLY)

e2e: $(INSTALLED) ## Test the chart on real kubelets, in private namespaces; needs root
	$(BIN)/python -m e2e.local $(ARGS)

e2e-kind: setup ## Test the chart on kind; needs Docker
	PYTHON=$(BIN)/python e2e/kind.sh $(ARGS)

lint: $(INSTALLED) ## Check style, types and layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(INSTALLED) ## Fix what ruff can
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

generate: setup ## Write the CRDs from the models, and the manifests from the chart
	$(BIN)/python -m tools.generate

verify: setup ## Fail if a generated file is stale
	$(BIN)/python -m tools.generate --check

surface: $(INSTALLED) ## Record additions to what programs may rely on; ARGS=--release at a release
	$(BIN)/python -m tools.surface --record $(ARGS)

check-install: setup ## Install a built wheel elsewhere and run the demo; ARGS=--git installs from a git URL
	$(BIN)/python -m tools.check_install $(ARGS)

# No release of numpy has wheels for both Python 3.11 and 3.15.
constraints: $(INSTALLED) ## Pin the versions that are installed now
	{ echo '# The versions that the tests ran with. Written by `make constraints`.'; \
	  $(BIN)/python -m pip freeze --exclude-editable | sed 's/^numpy==.*/&; python_version < "3.15"/'; } > constraints.new
	mv constraints.new constraints.txt

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit(\
	"Reberth needs Python 3.11 or newer, not %d.%d. Name one with PYTHON=." % sys.version_info[:2])'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile -c constraints.txt -e '.[dev]'
	@touch $@
