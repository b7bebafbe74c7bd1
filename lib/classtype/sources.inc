lib_libtorchc_la_SOURCES += \
	lib/classtype/function.c \
	lib/classtype/function.h
