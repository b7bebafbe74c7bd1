cpu_sources = \
	lib/cpu/conv.h \
	lib/cpu/copy.c \
	lib/cpu/copy.h \
	lib/cpu/crew.h \
	lib/cpu/elementwise.h \
	lib/cpu/matmul.h \
	lib/cpu/matvec.c \
	lib/cpu/matvec.h \
	lib/cpu/pool.h \
	lib/cpu/recurrent.h \
	lib/cpu/rows.h \
	lib/cpu/streaming.c \
	lib/cpu/streaming.h \
	lib/cpu/variant.c \
	lib/cpu/variant.h \
	lib/cpu/window.h

cpu_vector_sources = \
	lib/cpu/vector/copy.c \
	lib/cpu/vector/elementwise.c \
	lib/cpu/vector/maths.h \
	lib/cpu/vector/matvec.c \
	lib/cpu/vector/pool.c \
	lib/cpu/vector/rows.c \
	lib/cpu/vector/vector.h
