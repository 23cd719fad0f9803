# Each target first installs what it needs.
.PHONY: run test lint soak simulate bench upgrade

# Starts the example pipeline, sends it an order, and keeps serving.
run:
	@scripts/install run
	@scripts/run

# Every test.
test:
	@scripts/install test
	@scripts/test
	@scripts/test-manual $(or $(CARGO_TARGET_DIR),target)/debug/hookline
	@tests/cluster/run

# --all-targets leaves out the cluster tests, even beside --test.
lint:
	@scripts/install lint
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- -D warnings
	cargo clippy --workspace --test cluster -- -D warnings
	@scripts/shellcheck

# The fault suite and the simulation at length: make soak SOAK_MINUTES=30 SEED=7
soak:
	@scripts/install soak
	@scripts/test --ignored --test-threads 1 ::idle_machine_
	@scripts/test --ignored --nocapture faults::soak
	@scripts/test --ignored --nocapture ::large_ seeds::soak

# One seed of the simulation, exactly as it ran before: make simulate SEED=7
simulate:
	@scripts/install soak
	SEEDS=$(or $(SEEDS),1) cargo test --workspace --test simulation -- --ignored --nocapture seeds::soak

# helm upgrade from a released version and back, under load: make upgrade FROM=COMMIT
upgrade:
	@scripts/install test
	@tests/cluster/upgrade $(FROM)

# make bench ARGS='rate backlog --rounds 5'; ARGS=--help lists the scenarios.
bench:
	@scripts/install bench
	cargo build --release --workspace
	$(or $(CARGO_TARGET_DIR),target)/release/hookline-bench $(ARGS)
