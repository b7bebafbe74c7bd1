tests_cpu_libcases_la_SOURCES = \
	tests/cpu/copy.c \
	tests/cpu/elementwise.c \
	tests/cpu/guards.c \
	tests/cpu/matvec.c \
	tests/cpu/pool.c \
	tests/cpu/rows.c \
	tests/cpu/support.c \
	tests/cpu/support.h
