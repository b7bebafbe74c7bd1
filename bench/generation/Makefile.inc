bench_programs += bench/generation/generate
EXTRA_DIST += bench/generation/export.py bench/generation/llama_peer.py bench/generation/run
