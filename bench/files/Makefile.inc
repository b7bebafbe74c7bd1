bench_programs += bench/files/files
EXTRA_DIST += bench/files/python_peer.py bench/files/run
