bench_programs += bench/plan/libtorch_peer bench/plan/memory bench/plan/plans
EXTRA_DIST += bench/plan/export.py bench/plan/network.h bench/plan/networks.py \
	bench/plan/onnxruntime_int8_peer.py bench/plan/onnxruntime_peer.c \
	bench/plan/openvino_peer.py bench/plan/published.py bench/plan/python_peer.py bench/plan/run

bench_plan_libtorch_peer_SOURCES = bench/plan/libtorch_peer.cpp
bench_plan_libtorch_peer_CPPFLAGS = $(PEER_CPPFLAGS)
bench_plan_libtorch_peer_CXXFLAGS = $(PEER_CXXFLAGS)
bench_plan_libtorch_peer_LDADD = $(LIBTORCH_LIBS)
