lib_libtorchc_la_SOURCES += \
	lib/io/formats.h \
	lib/io/idx.c \
	lib/io/input.c \
	lib/io/input.h \
	lib/io/npy.c \
	lib/io/npy_header.c \
	lib/io/npy_header.h \
	lib/io/tensor_file.c
