engine_sources += \
	lib/tensor/as_pointer.c \
	lib/tensor/from_data.c \
	lib/tensor/notation.c \
	lib/tensor/notation.h \
	lib/tensor/print.c \
	lib/tensor/read.c \
	lib/tensor/scalar.c \
	lib/tensor/state.c \
	lib/tensor/state.h \
	lib/tensor/state_metadata.c \
	lib/tensor/tensor.c \
	lib/tensor/tensor.h
