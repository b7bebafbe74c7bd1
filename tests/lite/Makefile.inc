# libtorchc-lite, with only a C compiler. tests/oracle/test_lite.py compares it with libtorchc.
check_PROGRAMS += tests/lite/fuzz tests/lite/lite
TESTS += tests/lite/fuzz tests/lite/lite
EXTRA_DIST += tests/data/lite tests/lite/alone.test

# -export-dynamic: the libraries must find the program's stand-ins for malloc and its like.
tests_lite_lite_LDFLAGS = -export-dynamic
tests_lite_lite_LDADD = lib/libtorchc-lite.la -ldl -lm -lpthread
tests_lite_lite_CFLAGS = $(AM_CFLAGS)
tests_lite_lite_SOURCES = tests/faults/inject.c tests/faults/inject.h tests/listed.c \
	tests/listed.h tests/lite/faults.c tests/lite/main.c tests/lite/models.c \
	tests/lite/support.h tests/lite/tensors.c tests/lite/threads.c

tests_lite_fuzz_CFLAGS = $(AM_CFLAGS) $(JANSSON_CFLAGS) $(LIBZIP_CFLAGS)
tests_lite_fuzz_LDADD = lib/libtorchc-lite.la $(JANSSON_LIBS) $(LIBZIP_LIBS)
tests_lite_fuzz_SOURCES = tests/lite/fuzz.c tests/lite/mutate.c tests/lite/mutate.h

if !SANITIZED
TESTS += tests/lite/alone.test
endif
