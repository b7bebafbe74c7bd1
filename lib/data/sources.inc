lib_libtorchc_la_SOURCES += \
	lib/data/batch.c \
	lib/data/dataset.c \
	lib/data/dataset.h \
	lib/data/exit.c \
	lib/data/exit.h \
	lib/data/gather.c \
	lib/data/loader.c \
	lib/data/loader.h \
	lib/data/sampler.c \
	lib/data/sampler.h \
	lib/data/workers.c \
	lib/data/workers.h
