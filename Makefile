# Each target installs what it needs, into environments inside this folder.

PYTHON ?= python3
FUZZ_SECONDS ?= 600
FUZZ_TARGETS := scanner literal framer schema

export VIRTUAL_ENV := $(CURDIR)/.venv
export PATH := $(VIRTUAL_ENV)/bin:$(PATH)
INSTALL := -m pip install --quiet --no-compile --no-warn-conflicts

.PHONY: demo test lint build docs docs-serve codex litellm recipes transformers compat
.PHONY: fuzz fuzz-python bench bench-core bench-peers load wheel

demo: build .venv/has-demo
	.venv/bin/tooladapter demo

test: build .venv/has-test .venv/has-bfcl
	cargo test --quiet --locked --package tooladapter-core
	.venv/bin/pytest --quiet --numprocesses auto

lint: build .venv/has-test .venv/has-lint
	cargo fmt --all --check
	cargo fmt --manifest-path rust/fuzz/Cargo.toml --check
	cargo clippy --quiet --locked --workspace --all-targets --all-features -- --deny warnings
	cargo clippy --quiet --manifest-path rust/fuzz/Cargo.toml --target-dir target \
		--no-default-features -- --deny warnings
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache

build: .venv/has-build
	.venv/bin/maturin develop --quiet --locked >/dev/null

# The API reference reads the extension module's docstrings, so that must be built.
docs: build .venv/has-docs
	.venv/bin/mkdocs build

docs-serve: build .venv/has-docs
	.venv/bin/mkdocs serve

codex: build .venv/has-test .venv/has-codex
	.venv/bin/pytest --quiet tests/docs/check_codex.py

# LiteLLM pins its own versions of openai and others, so it is kept out of the environment.
litellm: build .venv/has-test
	rm -rf target/litellm
	.venv/bin/python $(INSTALL) --target target/litellm litellm
	PYTHONPATH=target/litellm .venv/bin/pytest --quiet tests/docs/check_litellm.py

# So do the other large libraries that have a recipe.
recipes: litellm
	rm -rf target/recipes
	.venv/bin/python $(INSTALL) --target target/recipes --group recipes
	PYTHONPATH=target/recipes .venv/bin/pytest --quiet tests/docs/check_recipes.py

# It downloads a model of 270 MB.
transformers: build .venv/has-test
	rm -rf target/transformers
	.venv/bin/python $(INSTALL) --target target/transformers --group transformers
	PYTHONPATH=target/transformers .venv/bin/pytest --quiet tests/docs/check_transformers.py

# The oldest openai and pydantic that are declared, and each major version of both SDKs.
compat: build .venv/has-test
	set -e; for pins in "openai==1.109.1 anthropic==0.* pydantic==2.7.0" \
		"openai==2.* anthropic==1.*" "openai==3.* anthropic==2.*"; do \
		rm -rf target/compat; set -f; .venv/bin/python $(INSTALL) --target target/compat $$pins; \
		PYTHONPATH=target/compat .venv/bin/pytest --quiet \
			tests/client/test_wrap.py tests/client/test_shortcut.py tests/test_types.py; \
	done

fuzz: $(FUZZ_TARGETS:%=fuzz-%) fuzz-python

# There is no unsafe code for a sanitizer to watch, and without one stable Rust will do.
fuzz-%:
	cargo fuzz --version || cargo install --locked cargo-fuzz
	cargo fuzz run --sanitizer none --fuzz-dir rust/fuzz $* -- -max_total_time=$(FUZZ_SECONDS) \
		-max_len=256 -timeout=10 $(if $(filter scanner schema,$*),,-dict=rust/fuzz/json.dict)

fuzz-python: build .venv/has-test .venv/has-bfcl
	HYPOTHESIS_PROFILE=long .venv/bin/pytest --quiet --numprocesses auto -m hypothesis

# The release build, in an environment of its own with the peers.
bench: .venv-bench/has-release .venv-bench/has-bench .venv-bench/has-peers
	.venv-bench/bin/python benches/run.py $(ARGS)

bench-peers:
	cargo run --quiet --release --manifest-path rust/peers/Cargo.toml

bench-core:
	cargo bench --locked --package tooladapter-core --features benches

load: .venv-bench/has-release .venv-bench/has-load
	.venv-bench/bin/python benches/load.py $(ARGS)

wheel: .venv/has-build .venv/has-wheel
	rm -rf dist
	.venv/bin/maturin build --release --locked --zig --compatibility manylinux2014 --out dist
	.venv/bin/maturin sdist --out dist
	.venv/bin/abi3audit --strict dist/*.whl

.venv/pyvenv.cfg .venv-bench/pyvenv.cfg:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(INSTALL) --upgrade pip

# Each is a dependency group of pyproject.toml, but for those below.
.venv/has-%: pyproject.toml | .venv/pyvenv.cfg
	$(@D)/bin/python $(INSTALL) --group $* && touch $@

.venv-bench/has-%: pyproject.toml | .venv-bench/pyvenv.cfg
	$(@D)/bin/python $(INSTALL) --group $* && touch $@

# Only its data and checker are used. Its dependencies take gigabytes.
.venv/has-bfcl: | .venv/pyvenv.cfg
	$(@D)/bin/python $(INSTALL) --no-deps bfcl-eval==2026.3.23 && touch $@

.venv-bench/has-peers: benches/peers.txt | .venv-bench/pyvenv.cfg
	$(@D)/bin/python $(INSTALL) --no-deps --ignore-requires-python --requirement $< && touch $@

.PHONY: .venv-bench/has-release
.venv-bench/has-release: .venv/has-build | .venv-bench/pyvenv.cfg
	rm -rf target/bench-wheel
	.venv/bin/maturin build --quiet --release --locked --out target/bench-wheel
	$(@D)/bin/python -m pip uninstall --quiet --yes tooladapter
	$(@D)/bin/python -m pip install --quiet "$$(ls target/bench-wheel/*.whl)[serve]"
