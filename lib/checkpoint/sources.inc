lib_libtorchc_la_SOURCES += \
	lib/checkpoint/checkpoint.c
