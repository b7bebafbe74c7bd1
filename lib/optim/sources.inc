lib_libtorchc_la_SOURCES += \
	lib/optim/adagrad.c \
	lib/optim/adam.c \
	lib/optim/combined.c \
	lib/optim/foreach.c \
	lib/optim/lbfgs.c \
	lib/optim/line_search.c \
	lib/optim/line_search.h \
	lib/optim/one_cycle.c \
	lib/optim/optimizer.c \
	lib/optim/optimizer.h \
	lib/optim/option.c \
	lib/optim/option.h \
	lib/optim/plateau.c \
	lib/optim/rmsprop.c \
	lib/optim/scaler.c \
	lib/optim/scaler.h \
	lib/optim/scheduler.c \
	lib/optim/scheduler.h \
	lib/optim/schedules.c \
	lib/optim/sgd.c \
	lib/optim/state.c \
	lib/optim/step.c \
	lib/optim/tape.c \
	lib/optim/tape.h \
	lib/optim/update.c \
	lib/optim/update.h
