cpu_sources = \
	lib/cpu/attention.c \
	lib/cpu/cell.h \
	lib/cpu/conv.c \
	lib/cpu/conv.h \
	lib/cpu/conv_methods.h \
	lib/cpu/copy.c \
	lib/cpu/copy.h \
	lib/cpu/thread_pool.h \
	lib/cpu/depthwise.c \
	lib/cpu/direct.c \
	lib/cpu/elementwise.h \
	lib/cpu/indexing.c \
	lib/cpu/indexing.h \
	lib/cpu/integers.c \
	lib/cpu/integers.h \
	lib/cpu/matmul.c \
	lib/cpu/matmul.h \
	lib/cpu/matvec.c \
	lib/cpu/matvec.h \
	lib/cpu/narrow.c \
	lib/cpu/operators.c \
	lib/cpu/operators.h \
	lib/cpu/pool.h \
	lib/cpu/product.c \
	lib/cpu/product.h \
	lib/cpu/recurrent.c \
	lib/cpu/recurrent.h \
	lib/cpu/resample.h \
	lib/cpu/rows.h \
	lib/cpu/streaming.c \
	lib/cpu/streaming.h \
	lib/cpu/unpacked.c \
	lib/cpu/unpacked.h \
	lib/cpu/variant.c \
	lib/cpu/variant.h \
	lib/cpu/window.h \
	lib/cpu/winograd.c \
	lib/cpu/winograd.h \
	lib/cpu/winograd_uneven.c

cpu_vector_sources = \
	lib/cpu/vector/attention.c \
	lib/cpu/vector/cell.c \
	lib/cpu/vector/copy.c \
	lib/cpu/vector/depthwise.c \
	lib/cpu/vector/elementwise.c \
	lib/cpu/vector/maths.h \
	lib/cpu/vector/matvec.c \
	lib/cpu/vector/pool.c \
	lib/cpu/vector/product.c \
	lib/cpu/vector/resample.c \
	lib/cpu/vector/rows.c \
	lib/cpu/vector/skip_zeros.c \
	lib/cpu/vector/tile.c \
	lib/cpu/vector/tile.h \
	lib/cpu/vector/vector.h \
	lib/cpu/vector/winograd.c
