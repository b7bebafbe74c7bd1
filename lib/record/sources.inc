lib_libtorchc_la_SOURCES += \
	lib/record/basis.c \
	lib/record/basis.h \
	lib/record/cuda_graph.c \
	lib/record/cuda_graph.h \
	lib/record/exported.c \
	lib/record/plans.c \
	lib/record/gpu_graphs.c \
	lib/record/gpu_graphs.h \
	lib/record/guard.c \
	lib/record/guard.h \
	lib/record/record.c \
	lib/record/record.h \
	lib/record/record_call.c \
	lib/record/record_state.c \
	lib/record/recorder.h \
	lib/record/recording.c \
	lib/record/source.c \
	lib/record/source.h \
	lib/record/step.c \
	lib/record/step.h
