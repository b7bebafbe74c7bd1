bench_programs += bench/training/fine_tune bench/training/libtorch_peer bench/training/memory \
	bench/training/train
EXTRA_DIST += bench/training/cases.h bench/training/fine_tune_peer.py \
	bench/training/python_peer.py bench/training/run

bench_training_libtorch_peer_SOURCES = bench/training/libtorch_peer.cpp
bench_training_libtorch_peer_CPPFLAGS = $(PEER_CPPFLAGS)
bench_training_libtorch_peer_CXXFLAGS = $(PEER_CXXFLAGS)
bench_training_libtorch_peer_LDADD = $(LIBTORCH_LIBS)
