lib_libtorchc_la_SOURCES += \
	lib/optim/adam.c \
	lib/optim/adam_kernel.c \
	lib/optim/adam_kernel.h \
	lib/optim/optimizer.c \
	lib/optim/optimizer.h \
	lib/optim/sgd.c
