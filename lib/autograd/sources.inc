lib_libtorchc_la_SOURCES += \
	lib/autograd/autograd.c
