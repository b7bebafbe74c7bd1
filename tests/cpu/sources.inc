tests_cpu_libcases_la_SOURCES = \
	tests/cpu/attention_backward.c \
	tests/cpu/batch_norm.c \
	tests/cpu/conv.c \
	tests/cpu/copy.c \
	tests/cpu/cross_entropy.c \
	tests/cpu/elementwise.c \
	tests/cpu/gemm.c \
	tests/cpu/general.c \
	tests/cpu/guards.c \
	tests/cpu/halves.c \
	tests/cpu/indexing.c \
	tests/cpu/matmul.c \
	tests/cpu/matvec.c \
	tests/cpu/planar_conv.c \
	tests/cpu/planar_pool.c \
	tests/cpu/pool.c \
	tests/cpu/recurrent.c \
	tests/cpu/resample.c \
	tests/cpu/rows.c \
	tests/cpu/support.c \
	tests/cpu/support.h \
	tests/cpu/weights.c \
	tests/cpu/views.c \
	lib/base/view_layout.c \
	lib/base/view_operators.c
