/**
 * @file
 * Numbers passed by value.
 */
#ifndef TORCHC_SCALAR_H
#define TORCHC_SCALAR_H

#include <torchc/types.h>

TCH_BEGIN_DECLS

/**
 * @defgroup scalar Scalars
 * A number that knows its kind, or no number.
 *
 * Operators take a tch_scalar where PyTorch takes any number (`Scalar`) or an optional one
 * (`int?`, `float?`, `bool?`). It is a struct so that a bare `0` cannot pass for "absent".
 * @{
 */

/** What a tch_scalar holds. */
typedef enum {
    TCH_SCALAR_NONE = 0,   /**< Nothing: Python's `None`. */
    TCH_SCALAR_INT = 1,    /**< An integer. */
    TCH_SCALAR_FLOAT = 2,  /**< A real number. */
    TCH_SCALAR_BOOL = 3,   /**< A truth value. */
    TCH_SCALAR_COMPLEX = 4 /**< A complex number. */
} tch_scalar_kind;

/** A number of any kind, or none. The layout is frozen. */
typedef struct {
    int64_t kind;     /**< A ::tch_scalar_kind. */
    int64_t integer;  /**< The integer or the truth value. */
    double real;      /**< The real number, or the real part. */
    double imaginary; /**< The imaginary part. */
} tch_scalar;

/** @cond */
#ifdef __cplusplus
#define TCH_STRUCT_(type, ...) (type{__VA_ARGS__})
#else
#define TCH_STRUCT_(type, ...) ((type){__VA_ARGS__})
#endif
/** @endcond */

/** No number. */
#define TCH_NONE TCH_STRUCT_(tch_scalar, TCH_SCALAR_NONE, 0, 0, 0)
/** An integer. `TCH_INT(0.5)` does not compile. */
#define TCH_INT(n) TCH_STRUCT_(tch_scalar, TCH_SCALAR_INT, (int64_t)((n) | 0), 0, 0)
/** A real number. */
#define TCH_FLOAT(x) TCH_STRUCT_(tch_scalar, TCH_SCALAR_FLOAT, 0, (double)(x), 0)
/** A truth value. */
#define TCH_BOOL(b) TCH_STRUCT_(tch_scalar, TCH_SCALAR_BOOL, !!(b), 0, 0)
/** A complex number. */
#define TCH_COMPLEX(re, im) \
    TCH_STRUCT_(tch_scalar, TCH_SCALAR_COMPLEX, 0, (double)(re), (double)(im))

/**
 * The function twin of #TCH_NONE.
 *
 * @return No number.
 * @since 0.1 @lite
 */
TCH_API tch_scalar tch_scalar_none(void);

/**
 * The function twin of #TCH_INT.
 *
 * @param n  The integer.
 * @return The scalar.
 * @since 0.1 @lite
 */
TCH_API tch_scalar tch_scalar_int(int64_t n);

/**
 * The function twin of #TCH_FLOAT.
 *
 * @param x  The real number.
 * @return The scalar.
 * @since 0.1 @lite
 */
TCH_API tch_scalar tch_scalar_float(double x);

/**
 * The function twin of #TCH_BOOL.
 *
 * @param b  The truth value.
 * @return The scalar.
 * @since 0.1 @lite
 */
TCH_API tch_scalar tch_scalar_bool(bool b);

/**
 * The function twin of #TCH_COMPLEX.
 *
 * @param real       The real part.
 * @param imaginary  The imaginary part.
 * @return The scalar.
 * @since 0.1 @lite
 */
TCH_API tch_scalar tch_scalar_complex(double real, double imaginary);

/** @} */

TCH_END_DECLS

#endif
