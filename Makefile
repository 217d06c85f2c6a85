# Every target sets up .venv when it is missing or out of date. No ROS distribution is needed.
#   make run [SCENARIO=race] [ARGS="brain:=ollama:llama3.2"]
#   make test | test-slow | lint [ARGS=...]
#   make bench | bench-learning [ORIGINALS=FOLDER] [SEED=N] [ONLY="rules storage"] [ARGS=--quick]

PYTHON ?= python3
SCENARIO ?= cartpole
SECONDS_TO_RUN ?= 75
BIN := .venv/bin
PACKAGING := setup.py package.xml $(wildcard launch/*.py)
PIP := PYTHONWARNINGS=ignore $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints-jazzy.txt

# .venv has a ROS 2 of its own, which a sourced distribution would shadow.
ifneq ($(findstring /opt/ros/,$(AMENT_PREFIX_PATH)),)
unexport AMENT_PREFIX_PATH CMAKE_PREFIX_PATH PYTHONPATH LD_LIBRARY_PATH RMW_IMPLEMENTATION ROS_DISTRO
export PATH := $(shell echo "$$PATH" | tr : '\n' | grep -v '^/opt/ros/' | paste -sd :)
endif

.PHONY: run test test-slow lint bench bench-learning setup
.NOTPARALLEL:

run: .venv/.demo
	@$(BIN)/plexa run "$(SCENARIO)" --seconds $(SECONDS_TO_RUN) dashboard:=8750 $(ARGS)

test: setup
	$(BIN)/python -m pytest -m "not slow" $(ARGS)

test-slow: setup
	$(BIN)/python -m pytest -m slow $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench bench-learning: setup
	@$(BIN)/python benchmarks/run.py $(if $(filter bench-learning,$@),--learning) $(if $(SEED),--seed $(SEED)) \
	  $(if $(ORIGINALS),--originals "$(ORIGINALS)") $(if $(ONLY),--only $(ONLY)) $(ARGS)

setup: .venv/.development

.venv/.created:
	@$(PYTHON) scripts/check_machine.py
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(PIP) "pip>=25"
	@touch $@

.venv/.messages: constraints-jazzy.txt $(wildcard scp_msgs/*.* scp_msgs/*/*) | .venv/.created
	@echo "Installing ROS 2 Jazzy into .venv and building scp_msgs. This takes a minute or two, once."
	@$(PIP) ./scp_msgs
	@touch $@

.venv/.demo: $(PACKAGING) | .venv/.messages
	@echo "Installing Plexa, MuJoCo and the dashboard."
	@$(PIP) -e ".[ros,sim,dashboard]"
	@touch $@

.venv/.development: $(PACKAGING) | .venv/.messages
	@echo "Installing Plexa with every extra, and the tools for its tests."
	@$(PIP) -e ".[ros,all,dev]" ros-test-msgs
	@touch $@ .venv/.demo
