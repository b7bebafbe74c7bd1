engine_sources += \
	lib/pointer/buffer.c \
	lib/pointer/buffer.h \
	lib/pointer/contents.c \
	lib/pointer/dtype.c \
	lib/pointer/dtype.h \
	lib/pointer/element.c \
	lib/pointer/element.h \
	lib/pointer/memory.c \
	lib/pointer/ownership.c \
	lib/pointer/pointer.c \
	lib/pointer/pointer.h
