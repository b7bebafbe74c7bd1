bench_programs += bench/core/calls bench/core/libtorch_peer bench/core/pointers \
	bench/core/train
EXTRA_DIST += bench/core/calls.h bench/core/python_peer.py bench/core/run

bench_core_libtorch_peer_SOURCES = bench/core/libtorch_peer.cpp
bench_core_libtorch_peer_CPPFLAGS = $(PEER_CPPFLAGS)
bench_core_libtorch_peer_CXXFLAGS = $(PEER_CXXFLAGS)
bench_core_libtorch_peer_LDADD = $(LIBTORCH_LIBS)
bench_core_pointers_LDADD = $(LDADD) -lpthread
