bench_programs += bench/gpu/gpu bench/gpu/libtorch_peer
EXTRA_DIST += bench/gpu/cases.h bench/gpu/run

bench_gpu_libtorch_peer_SOURCES = bench/gpu/libtorch_peer.cpp
bench_gpu_libtorch_peer_CPPFLAGS = $(PEER_CPPFLAGS)
bench_gpu_libtorch_peer_CXXFLAGS = $(PEER_CXXFLAGS)
bench_gpu_libtorch_peer_LDADD = $(LIBTORCH_LIBS)
