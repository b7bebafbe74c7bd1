engine_sources += \
	lib/backend/context.h \
	lib/backend/files.h \
	lib/backend/model.h \
	lib/backend/network.h \
	lib/backend/operator.h \
	lib/backend/profiler.h \
	lib/backend/tensor.h
