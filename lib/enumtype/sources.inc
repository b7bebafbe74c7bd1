lib_libtorchc_la_SOURCES += \
	lib/enumtype/tag.c
