PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

# `make demo BAG=my_dive TOPIC=/camera/image_raw` plays your own recording.
demo: .venv/.demo
	$(BIN)/uw-perception demo $(if $(BAG),"$$BAG") $(if $(TOPIC),--topic "$$TOPIC")

test: .venv/.test
	$(BIN)/python -m pytest

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.demo: setup.py requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --editable ".[ros]"
	touch $@

.venv/.test: setup.py requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --editable ".[ros,colmap,train,test,lint]"
	touch $@ .venv/.demo
