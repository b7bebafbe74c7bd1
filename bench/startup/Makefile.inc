bench_programs += bench/startup/launch bench/startup/lite
EXTRA_DIST += bench/startup/onnxruntime_peer.c bench/startup/run

bench_startup_launch_LDADD =
# -no-install: libtool's wrapper script would take longer to start than the program.
bench_startup_lite_LDFLAGS = -no-install
bench_startup_lite_LDADD = lib/libtorchc-lite.la -lm
