lib_libtorchc_la_SOURCES += \
	lib/nn/conv.c \
	lib/nn/dense.c \
	lib/nn/dense.h \
	lib/nn/functional.c \
	lib/nn/init.c \
	lib/nn/linear.c \
	lib/nn/module.c \
	lib/nn/module.h \
	lib/nn/panel.c \
	lib/nn/panel.h \
	lib/nn/pool.c \
	lib/nn/product.c \
	lib/nn/product.h \
	lib/nn/resample.c \
	lib/nn/resample.h \
	lib/nn/sequential.c \
	lib/nn/simple.c \
	lib/nn/sizes.c \
	lib/nn/sizes.h \
	lib/nn/skip_zeros.c \
	lib/nn/skip_zeros.h \
	lib/nn/weights.c
