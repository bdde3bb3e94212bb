PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
READY := .venv/installed
NOTEBOOKS ?= $(wildcard book/*.ipynb book/*/*.ipynb)
BUILD := $(BIN)/jupyter-book build . --all --warningiserror --nitpick --keep-going
# Live cells and answer boxes need a runtime, which needs npm.
RUNTIME := runtime/dist/complete

.PHONY: book serve runtime test test-live test-slow lint lab refresh pdf tex-packages bench requirements

book: $(READY) runtime
	$(BUILD)
	@test -f $(RUNTIME) || echo "npm was not found, so this is the plain book: no live cells or answer boxes."
	@echo "Open $(CURDIR)/_build/html/index.html"

serve: book
	$(BIN)/python -m http.server --bind 127.0.0.1 --directory _build/html $(PORT)

runtime: $(if $(shell command -v npm),$(RUNTIME))

test: $(READY) runtime
	$(BIN)/pytest

# Runs every live cell in Chromium.
test-live: $(READY) runtime
	$(BIN)/pytest tests/browser/test_running.py -n 0 -m every_live_cell

test-slow: $(READY)
	$(BIN)/pytest tests/browser -n 0 -m slow

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

lab: $(READY)
	$(BIN)/glmnotes lab .

# Stores outputs and nothing about the run. For one page: make refresh NOTEBOOKS=book/clinic.ipynb
refresh: $(READY)
	$(BIN)/jupyter nbconvert --to notebook --execute --inplace --coalesce-streams \
	  --ExecutePreprocessor.record_timing=False \
	  --ClearMetadataPreprocessor.enabled=True \
	  --ClearMetadataPreprocessor.clear_cell_metadata=False \
	  --ClearMetadataPreprocessor.preserve_nb_metadata_mask='{"kernelspec", ("language_info", "name")}' \
	  $(NOTEBOOKS)
	$(BIN)/python book/_ext/fold_cells.py $(NOTEBOOKS)
	$(BIN)/python book/_ext/reference_lists.py

pdf: tex-packages $(READY)
	$(BUILD) --builder latex
	cd _build/latex && latexmk -norc -pdfxe -halt-on-error -interaction=nonstopmode -quiet -g glmnotes.tex
	@echo "Open $(CURDIR)/_build/latex/glmnotes.pdf. The next build of the site will carry it."

tex-packages:
	@missing=; need() { package=$$1; shift; "$$@" >/dev/null 2>&1 || missing="$$missing $$package"; }; \
	need latexmk command -v latexmk; \
	need texlive-xetex command -v xelatex; \
	need texlive-latex-extra kpsewhich adjustbox.sty; \
	need texlive-fonts-recommended kpsewhich fplmr.pfb; \
	need fonts-texgyre sh -c 'fc-list | grep texgyrepagella-regular.otf'; \
	need fonts-freefont-otf sh -c 'fc-list | grep FreeSerif'; \
	need fonts-dejavu-core sh -c 'fc-list | grep DejaVuSansMono'; \
	test -z "$$missing" || { \
	  echo "The PDF needs more system packages. On Debian or Ubuntu:"; \
	  echo "  sudo apt-get install$$missing"; exit 1; }

# The other programs get an environment of their own, apart from the book's pinned one.
bench:
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet . -r benchmarks/requirements.txt
	.venv-bench/bin/python benchmarks/speed.py

# Keeps the present pins where pyproject.toml allows them.
requirements: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	echo "-e .[book,test]" | $(BIN)/uv pip compile - --quiet --universal --python-version 3.11 \
	  --no-annotate --custom-compile-command "make requirements" --output-file requirements.txt

$(RUNTIME): $(wildcard runtime/*.*) | $(READY)
	rm -rf runtime/dist runtime/wheels
	$(BIN)/python -m pip download --quiet --disable-pip-version-check --no-deps --only-binary :all: \
	  --platform pyemscripten_2026_0_wasm32 --python-version 3.14 -r runtime/wheels.txt -d runtime/wheels
	cd runtime && npm ci --loglevel error && npm run --silent build
	touch $@

$(READY): requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r requirements.txt
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv
