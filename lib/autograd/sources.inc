lib_libtorchc_la_SOURCES += \
	lib/autograd/autograd.c \
	lib/autograd/checkpoint.c \
	lib/autograd/computation.c \
	lib/autograd/computation.h \
	lib/autograd/function.c \
	lib/autograd/hook.c \
	lib/autograd/tangent.c
