lib_libtorchc_la_SOURCES += \
	lib/trainer/fingerprint.c \
	lib/trainer/fingerprint.h \
	lib/trainer/trainer.c
