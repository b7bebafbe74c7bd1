TESTS += $(oracle_tests) tests/unit/unit $(script_tests)

# In C, with Check: ownership, errors, threads and bad input.
check_PROGRAMS += tests/unit/unit
tests_unit_unit_CFLAGS = $(AM_CFLAGS) $(CHECK_CFLAGS) -Wno-format-nonliteral
tests_unit_unit_LDADD = $(LDADD) $(CHECK_LIBS) -lpthread
tests_unit_unit_SOURCES = \
	tests/unit/autograd.c \
	tests/unit/call.c \
	tests/unit/classtype.c \
	tests/unit/device.c \
	tests/unit/element.c \
	tests/unit/exported.c \
	tests/unit/file.c \
	tests/unit/guards.c \
	tests/unit/handle.c \
	tests/unit/host.c \
	tests/unit/loader.c \
	tests/unit/locale.c \
	tests/unit/memory.c \
	tests/unit/modes.c \
	tests/unit/module.c \
	tests/unit/plan.c \
	tests/unit/plan_device.c \
	tests/unit/pointer.c \
	tests/unit/pointer_model.c \
	tests/unit/profiler.c \
	tests/unit/scope.c \
	tests/unit/state.c \
	tests/unit/support.c \
	tests/unit/support.h \
	tests/unit/tensor.c \
	tests/unit/tokenizer.c \
	tests/unit/trainer.c \
	tests/unit/typeptr.c \
	tests/unit/value.c \
	tests/unit/variant.c

# In Python: results, against PyTorch's own in the same process.
oracle_tests = \
	tests/oracle/test_applications.py \
	tests/oracle/test_architectures.py \
	tests/oracle/test_array_files.py \
	tests/oracle/test_autograd.py \
	tests/oracle/test_checkpoint.py \
	tests/oracle/test_checksums.py \
	tests/oracle/test_compiled.py \
	tests/oracle/test_cpu_limit.py \
	tests/oracle/test_convert.py \
	tests/oracle/test_data.py \
	tests/oracle/test_enumtype.py \
	tests/oracle/test_exported.py \
	tests/oracle/test_exported_files.py \
	tests/oracle/test_exported_models.py \
	tests/oracle/test_extension.py \
	tests/oracle/test_extremes.py \
	tests/oracle/test_folders.py \
	tests/oracle/test_functional.py \
	tests/oracle/test_generator.py \
	tests/oracle/test_graphs.py \
	tests/oracle/test_kernel_routes.py \
	tests/oracle/test_kernels.py \
	tests/oracle/test_layers.py \
	tests/oracle/test_lite.py \
	tests/oracle/test_lora.py \
	tests/oracle/test_mapped_models.py \
	tests/oracle/test_models.py \
	tests/oracle/test_modules.py \
	tests/oracle/test_operators.py \
	tests/oracle/test_optim.py \
	tests/oracle/test_parametrizations.py \
	tests/oracle/test_plan_device.py \
	tests/oracle/test_plan_halves.py \
	tests/oracle/test_plan_layers.py \
	tests/oracle/test_plan_operators.py \
	tests/oracle/test_plan_precision.py \
	tests/oracle/test_plan_rules.py \
	tests/oracle/test_plan_state.py \
	tests/oracle/test_plan_writes.py \
	tests/oracle/test_pretrained.py \
	tests/oracle/test_profiler.py \
	tests/oracle/test_programs.py \
	tests/oracle/test_quantized_files.py \
	tests/oracle/test_recomputation.py \
	tests/oracle/test_schedulers.py \
	tests/oracle/test_schedules.py \
	tests/oracle/test_script_modes.py \
	tests/oracle/test_shortcuts.py \
	tests/oracle/test_tangents.py \
	tests/oracle/test_switches.py \
	tests/oracle/test_tensors.py \
	tests/oracle/test_tokenizers.py \
	tests/oracle/test_torch_files.py \
	tests/oracle/test_trainer.py \
	tests/oracle/test_types.py

oracle_support = \
	tests/oracle/export_support.py \
	tests/oracle/extreme_support.py \
	tests/oracle/harness.py \
	tests/oracle/kernel_cases.py \
	tests/oracle/layer_cases.py \
	tests/oracle/layer_checks.py \
	tests/oracle/layer_stand_ins.py \
	tests/oracle/lite_support.py \
	tests/oracle/one_call.py \
	tests/oracle/op_binding.py \
	tests/oracle/op_exceptions.py \
	tests/oracle/op_samples.py \
	tests/oracle/plan_support.py \
	tests/oracle/sample_models.py \
	tests/oracle/samples.py \
	tests/oracle/survey.py \
	tests/oracle/tap.py \
	tests/oracle/torchscript.py \
	tests/oracle/training_support.py

# -rpath makes libtool build a shared library although it is never installed.
check_LTLIBRARIES += tests/oracle/extension.la
tests_oracle_extension_la_LDFLAGS = -module -avoid-version -rpath $(libdir)
tests_oracle_extension_la_LIBADD = lib/libtorchc.la

# In the shell: the installed library and the programs, as users meet them.
script_tests = \
	tests/scripts/examples.test \
	tests/scripts/hosts.test \
	tests/scripts/training.test

EXTRA_DIST += $(oracle_tests) $(oracle_support) $(script_tests) tests/run-oracle \
	tests/data/checkpoint-1.safetensors tests/data/exported tests/export tests/scripts/common.sh \
	tests/clients/c/beside_blas.c tests/clients/c/endings.c tests/clients/c/plugin_host.c tests/clients/python/torchc.py
include tests/fuzz/Makefile.inc
include tests/sanitizers/Makefile.inc
include tests/sweep/Makefile.inc
