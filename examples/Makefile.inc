LDADD = lib/libtorchc.la -lm

# The tests run them all.
check_PROGRAMS += $(examples) $(sound_examples)
examples = \
	examples/char_transformer \
	examples/chat \
	examples/classify \
	examples/fashion_cnn \
	examples/fashion_mnist \
	examples/from_javacpp \
	examples/hello \
	examples/resnet \
	examples/run_model \
	examples/search \
	examples/tour

fashion_sources = examples/support/fashion.c examples/support/fashion.h
examples_fashion_cnn_SOURCES = examples/fashion_cnn.c $(fashion_sources)

if HAVE_MPI
check_PROGRAMS += examples/mpi/parallel_cnn
endif
examples_mpi_parallel_cnn_SOURCES = examples/mpi/parallel_cnn.c $(fashion_sources)
examples_mpi_parallel_cnn_LDADD = $(MPI_LDADD)

# The applications are linked with the smaller library, which shows that either will do.
lite_ldadd = lib/libtorchc-lite.la -lm
lines_sources = examples/support/lines.c examples/support/lines.h
examples_chat_SOURCES = examples/chat.c $(lines_sources)
examples_chat_LDADD = $(lite_ldadd)
examples_search_SOURCES = examples/search.c $(lines_sources)
examples_search_LDADD = $(lite_ldadd)

if HAVE_SNDFILE
sound_examples = examples/transcribe
endif
examples_transcribe_SOURCES = examples/transcribe.c $(lines_sources) examples/support/sound.c \
	examples/support/sound.h
examples_transcribe_CFLAGS = $(AM_CFLAGS) $(SNDFILE_CFLAGS)
examples_transcribe_LDADD = $(lite_ldadd) $(SNDFILE_LIBS)

image_sources = examples/support/image.h examples/support/imagenet.c
if HAVE_IMAGES
image_sources += examples/support/image.c
else
image_sources += examples/support/no_images.c
endif
examples_classify_SOURCES = examples/classify.c $(image_sources) $(lines_sources)
examples_classify_CFLAGS = $(AM_CFLAGS) $(IMAGES_CFLAGS)
examples_classify_LDADD = $(lite_ldadd) $(IMAGES_LIBS)
examples_resnet_SOURCES = examples/resnet.c $(image_sources)
examples_resnet_CFLAGS = $(AM_CFLAGS) $(IMAGES_CFLAGS) $(JANSSON_CFLAGS)
examples_resnet_LDADD = $(LDADD) $(IMAGES_LIBS) $(JANSSON_LIBS)

EXTRA_DIST += examples/export/chat.py examples/export/classify.py examples/export/search.py \
	examples/export/transcribe.py
