bench_programs += bench/text/tokenize
EXTRA_DIST += bench/text/python_peer.py bench/text/run
