lib_libtorchc_la_SOURCES += \
	lib/tensor/archive.c \
	lib/tensor/archive.h \
	lib/tensor/as_pointer.c \
	lib/tensor/boxed.c \
	lib/tensor/boxed.h \
	lib/tensor/from_data.c \
	lib/tensor/gpu.c \
	lib/tensor/notation.c \
	lib/tensor/notation.h \
	lib/tensor/plain_view.h \
	lib/tensor/print.c \
	lib/tensor/random.c \
	lib/tensor/random.h \
	lib/tensor/read.c \
	lib/tensor/scalar.c \
	lib/tensor/state.c \
	lib/tensor/state.h \
	lib/tensor/state_metadata.c \
	lib/tensor/stream.c \
	lib/tensor/subscript.c \
	lib/tensor/tensor.c \
	lib/tensor/tensor.h
