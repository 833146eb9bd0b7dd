# With a ROS 2 sourced, the virtual environment uses it. Without one, it gets the rclpy wheels.
VENV ?= .venv
ifdef ROS_DISTRO
# Its rclpy works only in the Python that it was built for, so pyenv must not choose another.
export PYENV_VERSION := system
PYTHON ?= python3
else
PYTHON ?= python$(file < .python-version)
endif
WHEELS ?= kilted
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
READY := $(VENV)/.ready-$(or $(ROS_DISTRO),wheels-$(WHEELS))
# Converts the shipped models now, so that a node's first start is as quick as any other.
CONVERT := import mrtrack_ros.tracker as m, trachea_ros.tracker as t; m.Tracker(); t.Engine(t.Params())

# The pins need Python 3.12. On Humble's 3.10, pip chooses.
ifeq ($(shell PYENV_VERSION=$(PYENV_VERSION) $(PYTHON) -c 'import sys; print(sys.version_info < (3, 12))'),True)
PIP := $(BIN)/python -m pip install --quiet
endif

.PHONY: setup demo test lint peers

setup: $(READY)

$(READY): setup.py constraints.txt
	@if ls $(VENV)/.ready-* >/dev/null 2>&1 && [ ! -e $@ ]; then \
	  echo "$(VENV) was made for another ROS 2. Delete it, or set VENV." >&2; exit 1; fi
ifdef ROS_DISTRO
	$(PYTHON) -m venv --system-site-packages $(VENV)
	$(PIP) --editable '.[dev,test]'
	$(BIN)/python -m colcon build --base-paths . --packages-select sono_ros
else
	$(PYTHON) -m venv $(VENV)
	$(PIP) --editable '.[dev,test,$(WHEELS)]'
endif
	$(BIN)/python -c '$(CONVERT)'
	touch $@

demo: setup
	$(BIN)/sono demo

test: setup
	$(BIN)/python -m pytest $(TESTS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# OpenCV's contrib build overwrites cv2, so the peers live apart. Ours runs there from the
# converted model.
peers: setup
	$(BIN)/python -c '$(CONVERT)'
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --constraint constraints.txt \
	  opencv-contrib-python-headless av onnxruntime pillow pydantic pyyaml rich rosbags \
	  simplejpeg tqdm typer
	PYTHONPATH=. .venv-peers/bin/python benchmarks/needle_peers.py $(ARGS)
