lib_libtorchc_la_SOURCES += \
	lib/backend/context.h \
	lib/backend/network.h \
	lib/backend/operator.h \
	lib/backend/tensor.h
