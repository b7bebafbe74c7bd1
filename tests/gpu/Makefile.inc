# On a GPU, against the CPU. It needs only a C compiler, and skips each case where there is no GPU.
check_PROGRAMS += tests/gpu/gpu
TESTS += tests/gpu/gpu
tests_gpu_gpu_SOURCES = tests/gpu/devices.c tests/gpu/main.c tests/gpu/plans.c \
	tests/gpu/support.h tests/gpu/training.c tests/listed.c tests/listed.h
tests_gpu_gpu_LDADD = $(LDADD) -lpthread

check-gpu: all
	$(MAKE) $(AM_MAKEFLAGS) tests/gpu/gpu
	top_srcdir='$(abs_top_srcdir)' tests/gpu/gpu
