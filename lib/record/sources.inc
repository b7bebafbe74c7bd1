lib_libtorchc_la_SOURCES += \
	lib/record/cuda_graph.c \
	lib/record/cuda_graph.h \
	lib/record/record.c \
	lib/record/record.h \
	lib/record/record_call.c \
	lib/record/record_state.c \
	lib/record/recorder.h \
	lib/record/source.c \
	lib/record/step.c
