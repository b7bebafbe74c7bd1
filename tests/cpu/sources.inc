tests_cpu_libcases_la_SOURCES = \
	tests/cpu/guards.c \
	tests/cpu/support.c \
	tests/cpu/support.h
