lib_libtorchc_la_SOURCES += \
	lib/autograd/autograd.c \
	lib/autograd/engine_call.c \
	lib/autograd/engine_call.h \
	lib/autograd/function.c \
	lib/autograd/hook.c
