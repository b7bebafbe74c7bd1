lib_libtorchc_la_SOURCES += \
	lib/base/base.h \
	lib/base/names.c \
	lib/base/names.h \
	lib/base/options.c \
	lib/base/options.h
