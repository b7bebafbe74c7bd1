lib_libtorchc_la_SOURCES += \
	lib/autograd/autograd.c \
	lib/autograd/function.c \
	lib/autograd/hook.c
