lib_libtorchc_la_SOURCES += \
	lib/runtime/archive.c \
	lib/runtime/archive.h \
	lib/runtime/boxed.c \
	lib/runtime/boxed.h \
	lib/runtime/gpu.c \
	lib/runtime/modes.c \
	lib/runtime/modes.h \
	lib/runtime/plain_view.h \
	lib/runtime/random.c \
	lib/runtime/random.h \
	lib/runtime/stream.c \
	lib/runtime/subscript.c \
	lib/runtime/tensors.c
