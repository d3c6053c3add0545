.PHONY: released-fixtures

# It needs the git history. Run it when gpusteward_sandbox/released.py names a new release.
released-fixtures: setup
	$(BIN)/python -m tests.released.record $(ARGS)
