# The kernels of lib/cpu, and the stride algebra, against plain loops. `native` runs each variant
# that this CPU can.
include tests/cpu/sources.inc

check_LTLIBRARIES += tests/cpu/libcases.la
tests_cpu_libcases_la_CPPFLAGS = $(cpu_cppflags)
tests_cpu_libcases_la_CFLAGS = $(AM_CFLAGS) $(CHECK_CFLAGS) -Wno-format-nonliteral
# Nothing refers to the cases, which register themselves, so their objects are linked, not the archive.
cpu_test_inputs = $(tests_cpu_libcases_la_OBJECTS) lib/cpu/libbaseline.la $(avx2_libraries)

check_PROGRAMS += tests/cpu/native
TESTS += tests/cpu/native
tests_cpu_native_CPPFLAGS = $(cpu_cppflags)
tests_cpu_native_LDADD = $(cpu_test_inputs) $(avx512_libraries) $(CHECK_LIBS) -lm

# `emulated` runs the source of the AVX-512 variants, with its widths and tile shapes, on AVX2.
if EMULATED_KERNELS
check_LTLIBRARIES += tests/cpu/libwide.la
tests_cpu_libwide_la_SOURCES = $(cpu_vector_sources) $(cpu_amx_sources)
tests_cpu_libwide_la_CPPFLAGS = $(lib_cpu_libavx512_la_CPPFLAGS)
tests_cpu_libwide_la_CFLAGS = $(avx2_cflags) -Wno-psabi

check_PROGRAMS += tests/cpu/emulated
TESTS += tests/cpu/emulated
tests_cpu_emulated_CPPFLAGS = $(cpu_cppflags)
tests_cpu_emulated_LDADD = $(cpu_test_inputs) tests/cpu/libwide.la $(CHECK_LIBS) -lm
endif
