bench_programs = bench/calls bench/libtorch_peer bench/train
EXTRA_PROGRAMS += $(bench_programs)
CLEANFILES += $(bench_programs)
EXTRA_DIST += bench/python_peer.py bench/run bench/table.awk bench/timing.h

bench_libtorch_peer_SOURCES = bench/libtorch_peer.cpp
bench_libtorch_peer_CPPFLAGS = $(LIBTORCH_CPPFLAGS) -DNDEBUG
bench_libtorch_peer_CXXFLAGS = $(LIBTORCH_CXXFLAGS) $(WARNINGS)
bench_libtorch_peer_LDADD = $(LIBTORCH_LIBS)

.PHONY: bench
bench: all
	$(MAKE) $(AM_MAKEFLAGS) $(bench_programs)
	TORCH_PYTHON='$(TORCH_PYTHON)' LIBTORCH_VERSION='$(LIBTORCH_VERSION)' $(srcdir)/bench/run
