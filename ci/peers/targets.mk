.PHONY: peers

peers: setup
	PYTHONPATH=ci $(BIN)/pytest --timeout=1800 ci/peers/tests $(ARGS)
