lib_libtorchc_la_SOURCES += \
	lib/torchfile/exported_write.c \
	lib/torchfile/exported_write.h \
	lib/torchfile/sparse.c \
	lib/torchfile/sparse.h \
	lib/torchfile/torch_layout.c \
	lib/torchfile/torch_layout.h \
	lib/torchfile/torch_write.c
