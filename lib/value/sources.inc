lib_libtorchc_la_SOURCES += \
	lib/value/arguments.c \
	lib/value/arguments.h \
	lib/value/dict.c \
	lib/value/repr.c \
	lib/value/sequence.c \
	lib/value/typed.c \
	lib/value/value.c \
	lib/value/value.h
