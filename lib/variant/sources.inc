lib_libtorchc_la_SOURCES += \
	lib/variant/table.c \
	lib/variant/table.h \
	lib/variant/variant.c \
	lib/variant/variant.h
