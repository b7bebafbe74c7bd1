LDADD = lib/libtorchc.la -lm

# The tests run them all.
check_PROGRAMS += $(examples)
examples = \
	examples/char_transformer \
	examples/classify \
	examples/fashion_cnn \
	examples/fashion_mnist \
	examples/from_javacpp \
	examples/gpt2 \
	examples/hello \
	examples/run_model \
	examples/tour

fashion_sources = examples/support/fashion.c examples/support/fashion.h
examples_fashion_cnn_SOURCES = examples/fashion_cnn.c $(fashion_sources)

if HAVE_MPI
check_PROGRAMS += examples/mpi/parallel_cnn
endif
examples_mpi_parallel_cnn_SOURCES = examples/mpi/parallel_cnn.c $(fashion_sources)
examples_mpi_parallel_cnn_LDADD = $(MPI_LDADD)

examples_gpt2_SOURCES = examples/gpt2.c examples/support/tokenizer.c examples/support/tokenizer.h

examples_classify_SOURCES = examples/classify.c examples/support/image.h
examples_classify_CFLAGS = $(AM_CFLAGS) $(IMAGES_CFLAGS) $(JANSSON_CFLAGS)
examples_classify_LDADD = $(LDADD) $(IMAGES_LIBS) $(JANSSON_LIBS)
if HAVE_IMAGES
examples_classify_SOURCES += examples/support/image.c
else
examples_classify_SOURCES += examples/support/no_images.c
endif
