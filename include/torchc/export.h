/**
 * @file
 * Marks shared by all public declarations.
 */
#ifndef TORCHC_EXPORT_H
#define TORCHC_EXPORT_H

/** @cond */
#if defined(__GNUC__)
#define TCH_API __attribute__((visibility("default")))
#else
#define TCH_API
#endif

#ifdef __cplusplus
#define TCH_BEGIN_DECLS extern "C" {
#define TCH_END_DECLS }
#else
#define TCH_BEGIN_DECLS
#define TCH_END_DECLS
#endif
/** @endcond */

#endif
