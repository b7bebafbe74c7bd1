lib_libtorchc_la_SOURCES += \
	lib/model/load.c \
	lib/model/model.c \
	lib/model/model.h \
	lib/model/parts.c \
	lib/model/save.c
