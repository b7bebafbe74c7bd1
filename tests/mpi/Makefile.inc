# Under mpirun: results against PyTorch's on two ranks, and all else in C on three.
if HAVE_MPI
check_PROGRAMS += tests/mpi/ranks
TESTS += tests/mpi/ranks.test
endif
AM_TESTS_ENVIRONMENT += export MPIRUN='$(MPIRUN)';

tests_mpi_ranks_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
tests_mpi_ranks_LDADD = $(MPI_LDADD) $(MPI_LIBS) -lpthread
tests_mpi_ranks_SOURCES = \
	tests/listed.c \
	tests/listed.h \
	tests/mpi/checkpoint.c \
	tests/mpi/collectives.c \
	tests/mpi/endings.c \
	tests/mpi/failures.c \
	tests/mpi/support.c \
	tests/mpi/support.h \
	tests/mpi/training.c

EXTRA_DIST += tests/mpi/launch tests/mpi/oracle.py tests/mpi/ranks.test

if HAVE_NCCL
check_PROGRAMS += tests/mpi/nccl
endif

tests_mpi_nccl_CPPFLAGS = $(tests_mpi_ranks_CPPFLAGS) $(NCCL_CFLAGS)
tests_mpi_nccl_LDADD = $(tests_mpi_ranks_LDADD) -ldl
tests_mpi_nccl_SOURCES = \
	tests/listed.c \
	tests/mpi/endings.c \
	tests/mpi/nccl.c \
	tests/mpi/nccl_mock.c \
	tests/mpi/nccl_mock.h \
	tests/mpi/support.c
