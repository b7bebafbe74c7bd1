bench_programs += bench/text/tokenize
EXTRA_DIST += bench/text/run bench/text/tokenizers_peer.py bench/text/whisper_peers.py
