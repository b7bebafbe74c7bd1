/* The one call path behind every typed function.
 *
 * A generated function passes a description of its parameters, which comes from the operator table,
 * and the address of each argument. NULL leaves one at the table's default. */
#ifndef OPS_TYPED_H
#define OPS_TYPED_H

#include <stdatomic.h>

#include <torchc/dtype.h>
#include <torchc/enumtype.h>
#include <torchc/list.h>

/* The C type of a parameter. */
typedef enum {
    OP_TENSOR,    /* tch_tensor * */
    OP_INT,       /* int64_t */
    OP_FLOAT,     /* double */
    OP_BOOL,      /* bool */
    OP_SCALAR,    /* tch_scalar */
    OP_STRING,    /* const char * */
    OP_DEVICE,    /* const char * */
    OP_ENUM,      /* tch_dtype, tch_layout or tch_memory_format */
    OP_REDUCTION, /* tch_tag */
    OP_GENERATOR, /* tch_generator * */
    OP_STREAM,    /* tch_stream * */
    OP_INTS,      /* tch_ints */
    OP_FLOATS,    /* tch_floats */
    OP_SCALARS,   /* tch_scalars */
    OP_TENSORS    /* tch_tensors */
} op_type;

typedef struct {
    const char *name;
    op_type type;
    bool optional;
    const void *fallback; /* the default; NULL if that is None, or there is none */
} op_param;

typedef struct op_binding op_binding;

typedef struct {
    const char *name, *overload;
    const op_param *params;
    size_t param_count;
    const op_binding *_Atomic binding; /* to the running libtorch, made at the first call */
} op_entry;

#define OP_CALL_PARAMS tch_scope *s, const char *function, op_entry *op, const void *const *args

tch_tensor *op_call_tensor(OP_CALL_PARAMS);
tch_tensors op_call_tensors(OP_CALL_PARAMS);
tch_values op_call_values(OP_CALL_PARAMS);
tch_scalar op_call_scalar(OP_CALL_PARAMS);
int64_t op_call_int(OP_CALL_PARAMS);
double op_call_float(OP_CALL_PARAMS);
tch_status op_call_status(OP_CALL_PARAMS);

#endif
