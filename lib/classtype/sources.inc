lib_libtorchc_la_SOURCES += \
	lib/classtype/class.c \
	lib/classtype/class.h \
	lib/classtype/from_callback.c \
	lib/classtype/function.c \
	lib/classtype/function.h \
	lib/classtype/object.c \
	lib/classtype/object.h \
	lib/classtype/property.c
