lib_libtorchc_la_SOURCES += \
	lib/checkpoint/checkpoint.c \
	lib/checkpoint/gradients.c \
	lib/checkpoint/parts.h
