lib_libtorchc_la_SOURCES += \
	lib/file/identify.c \
	lib/file/identify.h \
	lib/file/output.c \
	lib/file/output.h
