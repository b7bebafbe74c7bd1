lib_libtorchc_la_SOURCES += \
	lib/typeptr/composite.c \
	lib/typeptr/parse.c \
	lib/typeptr/type.c \
	lib/typeptr/type.h
