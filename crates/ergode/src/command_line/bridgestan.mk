# ergode stands in for BridgeStan here. `ergode bridgestan` wrote this folder, and may write it again.
MAKEFLAGS += --no-builtin-rules
.SUFFIXES:

.PHONY: nothing always
nothing:
	@echo 'Name PATH_model.so, for the Stan program PATH.stan. make takes no PATH that holds =.' >&2; exit 1
Makefile: ;

# Paths and flags travel in the environment, unexpanded, so that neither make nor the shell reads them as code.
unexport STANCFLAGS
%: export ERGODE_TARGET = $@
%: export ERGODE_INCLUDES = $(filter --include-paths=%,$(value STANCFLAGS))
%:: always
	@set -f; bin/ergode library $$ERGODE_INCLUDES -- "$${ERGODE_TARGET%_model.so}.stan"
