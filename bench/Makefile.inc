# Each folder here is a suite: its fragment adds to bench_programs, and its `run` prints timings.
bench_programs =
timed_examples = $(sound_examples)
EXTRA_PROGRAMS += $(bench_programs)
CLEANFILES += $(bench_programs) speed.svg
EXTRA_DIST += bench/chart.awk bench/run bench/table.awk bench/times.awk bench/timing.h

PEER_CPPFLAGS = $(LIBTORCH_CPPFLAGS) -DNDEBUG
PEER_CXXFLAGS = $(LIBTORCH_CXXFLAGS) $(WARNINGS)

include bench/accuracy/Makefile.inc
include bench/core/Makefile.inc
include bench/files/Makefile.inc
include bench/generation/Makefile.inc
include bench/gpu/Makefile.inc
include bench/mpi/Makefile.inc
include bench/plan/Makefile.inc
include bench/startup/Makefile.inc
include bench/text/Makefile.inc
include bench/training/Makefile.inc

bench: all
	$(MAKE) $(AM_MAKEFLAGS) $(bench_programs) $(timed_examples)
	CC='$(CC)' TORCH_PYTHON='$(TORCH_PYTHON)' LIBTORCH_VERSION='$(LIBTORCH_VERSION)' $(srcdir)/bench/run
