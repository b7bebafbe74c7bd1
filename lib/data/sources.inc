lib_libtorchc_la_SOURCES += \
	lib/data/dataset.c \
	lib/data/dataset.h \
	lib/data/loader.c
