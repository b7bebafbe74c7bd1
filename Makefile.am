ACLOCAL_AMFLAGS = -I m4

# All that tools, examples, benchmarks and tests may see.
PUBLIC_CPPFLAGS = -I$(builddir)/include -I$(srcdir)/include -I$(srcdir)/generated/include
AM_CPPFLAGS = $(PUBLIC_CPPFLAGS) -D_GNU_SOURCE
AM_CFLAGS = -std=c11 $(WARNINGS) -Wshadow -Wmissing-prototypes -Wstrict-prototypes

BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = .clang-format .clang-tidy LICENSE NEWS README.md build-tools/apt-install \
	pyproject.toml quickstart
EXTRA_PROGRAMS =
check_LTLIBRARIES =
check_PROGRAMS =
TESTS =

# Automake sees no C++ in the library, only the bridge's archive, and would link it without the C++
# runtime. Naming a source that is never built is its documented way to choose the C++ linker.
nodist_EXTRA_lib_libtorchc_la_SOURCES = lib/link-as.cpp

include include/Makefile.inc
include lib/Makefile.inc
include lib/cpu/Makefile.inc
include lib/lite/Makefile.inc
include lib/ops/Makefile.inc
include tools/Makefile.inc
include tests/harness.inc
include doc/Makefile.inc
include abi/Makefile.inc
include packaging/Makefile.inc

.PHONY: bench check-gpu check-threads check-versions coverage fuzz
if HAVE_LIBTORCH
include examples/Makefile.inc
include tests/Makefile.inc
include tests/gpu/Makefile.inc
include tests/packaging/Makefile.inc
include bench/Makefile.inc
include lib/mpi/Makefile.inc
include tests/mpi/Makefile.inc
endif

if TESTS_KERNELS
include tests/cpu/Makefile.inc
endif
include tests/lite/Makefile.inc
