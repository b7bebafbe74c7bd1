# Every function with bad arguments, and with each allocation and each read or write failing.
check_PROGRAMS += tests/sweep/sweep tests/faults/faults tests/faults/steady
TESTS += tests/sweep/sweep tests/faults/faults tests/faults/steady
if HAVE_MPI
TESTS += tests/sweep/mpi.test
endif
EXTRA_DIST += tests/sweep/mpi.test

check_LTLIBRARIES += tests/sweep/libsweep.la
tests_sweep_libsweep_la_CFLAGS = $(AM_CFLAGS) $(CHECK_CFLAGS) $(JANSSON_CFLAGS) -Wno-format-nonliteral
tests_sweep_libsweep_la_LIBADD = $(CHECK_LIBS) $(JANSSON_LIBS) -ldl
tests_sweep_libsweep_la_SOURCES = \
	tests/faults/inject.c tests/faults/inject.h \
	tests/sweep/api.c tests/sweep/api.h \
	tests/sweep/call.c tests/sweep/call.h \
	tests/sweep/fixtures.c tests/sweep/fixtures.h \
	tests/sweep/recipes.c tests/sweep/recipes.h \
	tests/sweep/runner.c tests/sweep/runner.h \
	tests/sweep/script.c tests/sweep/script.h

# -export-dynamic: the libraries must find the programs' stand-ins for malloc and its like.
tests_sweep_sweep_CFLAGS = $(tests_sweep_libsweep_la_CFLAGS)
tests_sweep_sweep_LDFLAGS = -export-dynamic
tests_sweep_sweep_LDADD = tests/sweep/libsweep.la $(LDADD)

tests_faults_faults_CFLAGS = $(tests_sweep_sweep_CFLAGS)
tests_faults_faults_LDFLAGS = $(tests_sweep_sweep_LDFLAGS)
tests_faults_faults_LDADD = $(tests_sweep_sweep_LDADD)
tests_faults_faults_SOURCES = tests/faults/faults.c tests/faults/scenarios.c tests/faults/scenarios.h

tests_faults_steady_CFLAGS = $(tests_sweep_sweep_CFLAGS)
tests_faults_steady_LDFLAGS = $(tests_sweep_sweep_LDFLAGS)
tests_faults_steady_LDADD = $(tests_sweep_sweep_LDADD)
