# ergode stands in for CmdStan here. `ergode cmdstan` wrote this folder, and may write it again.
CMDSTAN_VERSION := @VERSION@

MAKEFLAGS += --no-builtin-rules
.SUFFIXES:
-include make/local

.PHONY: nothing help build clean clean-all always
# make takes a PATH that holds = for a setting. No true setting has a slash in its name, so it can be put together again.
MISREAD = $(strip $(foreach name,$(.VARIABLES),$(if $(findstring /,$(name)),$(name))))
nothing: export ERGODE_TARGET = $(if $(MISREAD),$(MISREAD)=$(value $(MISREAD)))
nothing:
	@$(if $(MISREAD),bin/ergode stand-in make,echo 'Name the PATH of a Stan program, without its .stan.' >&2; exit 1)
help:
	@echo 'make PATH turns the Stan program PATH.stan into the executable PATH, which runs on ergode.'
build clean clean-all:
	@:
makefile make/local bin/ergode bin/stanc bin/stansummary bin/diagnose: ;

print-%: always
	@:$(info $* = $(value $*))

# Paths and flags travel in the environment, unexpanded, so that neither make nor the shell reads them as code.
unexport STANCFLAGS USER_HEADER
export STAN_THREADS STAN_MPI STAN_OPENCL
%: export ERGODE_TARGET = $@$(if $%,($%))
%: export ERGODE_STANCFLAGS = $(value STANCFLAGS)
%: export ERGODE_USER_HEADER = $(value USER_HEADER)
%:: always
	@bin/ergode stand-in make
