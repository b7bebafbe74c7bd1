lib_libtorchc_la_SOURCES += \
	lib/value/arguments.c \
	lib/value/arguments.h \
	lib/value/sequence.c \
	lib/value/value.c \
	lib/value/value.h
