# libtorchc-mpi. Of libtorchc it uses only the public functions.
mpiincludedir = $(pkgincludedir)
mpidatadir = $(pkgdatadir)/mpi

if HAVE_MPI
lib_LTLIBRARIES += lib/libtorchc-mpi.la
mpiinclude_HEADERS = include/torchc/mpi.h
mpidata_DATA = generated/mpi/api.json
pkgconfig_DATA += pkgconfig/torchc-mpi.pc
endif

lib_libtorchc_mpi_la_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/lib $(MPI_CFLAGS)
lib_libtorchc_mpi_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden -fopenmp-simd
lib_libtorchc_mpi_la_LIBADD = lib/libtorchc.la $(MPI_LIBS) -lpthread
# nodelete: MPI and exit() keep pointers to our functions.
lib_libtorchc_mpi_la_LDFLAGS = -version-info $(LIBTOOL_VERSION_INFO) -no-undefined \
	-Wl,--version-script=$(srcdir)/generated/mpi/libtorchc-mpi.map -Wl,-z,nodelete
EXTRA_lib_libtorchc_mpi_la_DEPENDENCIES = $(srcdir)/generated/mpi/libtorchc-mpi.map
lib_libtorchc_mpi_la_SOURCES = \
	lib/base/options.c \
	lib/mpi/backward.c \
	lib/mpi/bucket.c \
	lib/mpi/bucket.h \
	lib/mpi/call.c \
	lib/mpi/call.h \
	lib/mpi/checkpoint.c \
	lib/mpi/collectives.c \
	lib/mpi/collectives.h \
	lib/mpi/comm.c \
	lib/mpi/comm.h \
	lib/mpi/exchange.c \
	lib/mpi/exchange.h \
	lib/mpi/farewell.c \
	lib/mpi/meeting.c \
	lib/mpi/meeting.h \
	lib/mpi/nccl.h \
	lib/mpi/network.c \
	lib/mpi/network.h \
	lib/mpi/reduce.c \
	lib/mpi/reduce.h \
	lib/mpi/replica.c \
	lib/mpi/replica.h \
	lib/mpi/runtime.c \
	lib/mpi/runtime.h \
	lib/mpi/shard.c \
	lib/mpi/sync_batch_norm.c \
	lib/mpi/text.c \
	lib/mpi/text.h \
	lib/mpi/transfer.c \
	lib/mpi/transfer.h \
	lib/mpi/unfinished.c \
	lib/mpi/unfinished.h

if HAVE_NCCL
lib_libtorchc_mpi_la_SOURCES += lib/mpi/nccl.c lib/mpi/nccl_link.c lib/mpi/nccl_link.h
lib_libtorchc_mpi_la_CPPFLAGS += $(NCCL_CFLAGS)
lib_libtorchc_mpi_la_LIBADD += $(NCCL_LIBS)
else
lib_libtorchc_mpi_la_SOURCES += lib/mpi/no_nccl.c
endif

# For programs that use it.
MPI_LDADD = lib/libtorchc-mpi.la $(LDADD)
