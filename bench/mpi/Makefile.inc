if HAVE_MPI
bench_programs += bench/mpi/ranks
timed_examples += examples/mpi/parallel_cnn
endif
EXTRA_DIST += bench/mpi/python_peer.py bench/mpi/run

bench_mpi_ranks_SOURCES = bench/mpi/ranks.c $(fashion_sources)
bench_mpi_ranks_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
bench_mpi_ranks_LDADD = $(MPI_LDADD) $(MPI_LIBS)
