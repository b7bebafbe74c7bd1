EXTRA_DIST += bench/accuracy/compare.py bench/accuracy/run
