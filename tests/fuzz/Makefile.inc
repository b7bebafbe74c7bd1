# `make check` replays the corpus. `make fuzz` needs clang: see tests/fuzz/run.
check_PROGRAMS += tests/fuzz/replay
tests_fuzz_replay_SOURCES = tests/fuzz/replay.c tests/fuzz/target.c tests/fuzz/target.h
tests_fuzz_replay_CFLAGS = $(AM_CFLAGS) $(LIBZIP_CFLAGS)
tests_fuzz_replay_LDADD = $(LDADD) $(LIBZIP_LIBS)
TESTS += tests/fuzz/replay
EXTRA_DIST += tests/fuzz/corpus tests/fuzz/libfuzzer.c tests/fuzz/run tests/fuzz/seed.py

fuzz: lib/libtorchc.la
	CPPFLAGS='$(DEFS) -I. $(lib_libtorchc_la_CPPFLAGS)' OBJECTS='$(lib_libtorchc_la_OBJECTS)' \
	LIBS='$(LIBTORCH_LIBS) $(engine_dependencies)' \
	$(srcdir)/tests/fuzz/run $(srcdir)
